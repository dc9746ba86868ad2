//! CSV, TSV and workbooks.

use std::io::{Cursor, Write};

use proptest::prelude::*;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{outline, read, refusal};

const ROWS: &str = "name: Zoë\ncity: Paris, FR\npay: 1,5\n\nname: Bo\ncity: Oslo\npay: 2,5";

#[test]
fn the_separator_and_the_padding_make_no_difference() {
    for csv in [
        "name,city,pay\nZoë,\"Paris, FR\",\"1,5\"\nBo,Oslo,\"2,5\"",
        "name;city;pay\nZoë;Paris, FR;1,5\nBo;Oslo;2,5\n",
        "name\tcity\tpay\nZoë\tParis, FR\t1,5\nBo\tOslo\t2,5\n",
        "sep=|\nname|city|pay\nZoë|Paris, FR|1,5\nBo|Oslo|2,5\n",
        "name , city, pay\nZoë, \"Paris, FR\", \"1,5\"\nBo, Oslo, \"2,5\"",
        ";;;;\n;name;city;pay;\n;Zoë;Paris, FR;1,5;\n\n;Bo;Oslo;2,5;\n;;;;\n",
    ] {
        assert_eq!(read("a.csv", csv).text, ROWS, "{csv}");
    }
}

#[test]
fn rows_above_the_header_are_text_and_not_column_names() {
    let table = "name;city;pay\nZoë;Paris, FR;1,5\nBo;Oslo;2,5\n";
    for (above, section) in [("Staff, 2024\n", "Staff, 2024"), ("Staff;;\n;;\n", "Staff")] {
        assert_eq!(
            outline(&read("a.csv", format!("{above}{table}"))),
            [format!("[{section}] {ROWS}")]
        );
    }
    for (above, text) in [
        ("Exported by;Ann\n\n", "Exported by | Ann"),
        ("Exported by;Ann\nSource;HR\n\n", "Exported by | Ann\n\nSource | HR"),
        ("Source:;HR\n", "Source: | HR"),
        ("Report;2024-05-01\n", "Report | 2024-05-01"),
    ] {
        let blocks = outline(&read("a.csv", format!("{above}{table}")));
        assert_eq!(blocks, [format!("[] {text}"), format!("[] {ROWS}")]);
    }
}

#[test]
fn odd_headers_lose_nothing_and_name_nothing_wrongly() {
    for (csv, text) in [
        (",a,b\n0,x,y\n1,z,w", "0\na: x\nb: y\n\n1\na: z\nb: w"),
        ("region,2023,2024\nEU,1,2", "region: EU\n2023: 1\n2024: 2"),
        ("1,Ann,30\n2,Bo,41", "1 | Ann | 30\n\n2 | Bo | 41"),
        ("a,b\nx,y,z,w,v\nq,r", "a: x\nb: y\nz\nw\nv\n\na: q\nb: r"),
        (",city\nAnn,Paris\nBo,Rome", "Ann\ncity: Paris\n\nBo\ncity: Rome"),
        ("a,10,50,99\nb,5,,30\nc,1,2,3", "a | 10 | 50 | 99\n\nb | 5 | | 30\n\nc | 1 | 2 | 3"),
        ("Preis, netto;Menge, kg\n1,5;2,5", "Preis, netto: 1,5\nMenge, kg: 2,5"),
        ("name\nAnn\nBo", "name: Ann\n\nname: Bo"),
        ("a,b\n", "a | b"),
    ] {
        assert_eq!(read("a.csv", csv).text, text);
    }
}

#[test]
fn a_quote_that_never_closes_is_refused() {
    assert!(refusal("a.csv", "a,b\n1,\"x\n2,y\n").contains("line 2 never closes"));
    assert!(refusal("a.csv", "a,b\n1,\"x\n2,y\n3,\"z\"\n4,w").contains("line 2 never closes"));
    assert_eq!(read("a.csv", "a,b\nx,5\" nail").text, "a: x\nb: 5\" nail");
}

/// The text with each row on a line of its own.
fn rows(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let text = read(name, bytes).text;
    let rows = text.trim_start_matches("Costs\n\n").split("\n\n");
    rows.map(|row| row.replace('\n', "; ")).collect::<Vec<_>>().join("\n")
}

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A sheet named Costs. `*` makes a cell bold, and a cell that starts with `<` is given as XML.
fn xlsx(csv: &str, merged: &[&str]) -> Vec<u8> {
    let cell = |cell: &str| match cell.strip_prefix('*') {
        Some(text) => format!(r#"<c s="1" t="inlineStr"><is><t>{text}</t></is></c>"#),
        None if cell.starts_with('<') => cell.to_owned(),
        None => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    let row = |row: &str| format!("<row>{}</row>", row.split(',').map(cell).collect::<String>());
    let rows = csv.lines().map(row).collect::<Vec<_>>().concat();
    let merged: Vec<_> =
        merged.iter().map(|area| format!(r#"<mergeCell ref="{area}"/>"#)).collect();
    let sheet = format!(
        "<worksheet><sheetData>{rows}</sheetData><mergeCells>{}</mergeCells></worksheet>",
        merged.concat()
    );
    let schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind, to| {
        format!(
            r#"<Relationships><Relationship Id="a" Type="{schema}/{kind}" Target="{to}"/></Relationships>"#
        )
    };
    let workbook = format!(
        r#"<workbook xmlns:r="{schema}"><sheets><sheet name="Costs" r:id="a"/></sheets></workbook>"#
    );
    let styles = r#"<styleSheet><fonts><font><sz val="9"/></font><font><b/></font></fonts>
        <cellXfs><xf fontId="0"/><xf fontId="1" applyFont="1"/></cellXfs></styleSheet>"#;
    zipped(&[
        ("_rels/.rels", &link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", &workbook),
        ("xl/_rels/workbook.xml.rels", &link("worksheet", "sheet.xml")),
        ("xl/sheet.xml", &sheet),
        ("xl/styles.xml", styles),
    ])
}

/// Checks each as a CSV file and as a workbook.
fn assert_sheets(cases: &[(&str, &str)]) {
    for (csv, text) in cases {
        assert_eq!(rows("a.csv", csv), *text);
        assert_eq!(rows("a.xlsx", xlsx(csv, &[])), *text);
    }
}

#[test]
fn a_group_above_the_header_is_part_of_each_name() {
    let text = "Shop: Elm; Plan May: 1; Plan June: 2; Real May: 3; Real June: 4";
    assert_sheets(&[
        ("Shop,Plan,,Real,\n,May,June,May,June\nElm,1,2,3,4", text),
        (",Plan,,Real,\nShop,May,June,May,June\nElm,1,2,3,4", text),
        ("Shop,Plan,Plan,Real,Real\n,May,June,May,June\nElm,1,2,3,4", text),
        ("Sales\nShop,Plan,,Real,\n,May,June,May,June\nElm,1,2,3,4", &format!("Sales\n{text}")),
        ("Who,,Money\nname,city,pay\nBo,Oslo,2", "Who name: Bo; Who city: Oslo; Money pay: 2"),
        ("Part,Length,Mass\n,m,kg\nRod,2,3", "Part: Rod; Length m: 2; Mass kg: 3"),
        ("Shop,Sales,\n,2023,2024\nElm,1,2", "Shop: Elm; Sales 2023: 1; Sales 2024: 2"),
        (
            ",2024,,,\n,Plan,,Real,\nShop,Q1,Q2,Q1,Q2\nElm,1,2,3,4",
            "Shop: Elm; 2024 Plan Q1: 1; 2024 Plan Q2: 2; 2024 Real Q1: 3; 2024 Real Q2: 4",
        ),
        (
            "name,score,note\nAnn,ill,\nBo,3,ok",
            "name: Ann; score: ill\nname: Bo; score: 3; note: ok",
        ),
    ]);
    let merged = xlsx("Shop,Plan,,\n,May,June,Staff\nElm,1,2,3", &["A1:A2", "B1:C1"]);
    assert_eq!(rows("a.xlsx", merged), "Shop: Elm; Plan May: 1; Plan June: 2; Staff: 3");
}

#[test]
fn each_table_of_a_sheet_has_its_own_header() {
    for (below, text) in [
        ("Cook,Years\nIda,51", "Cook: Ida; Years: 51"),
        ("Staff\n\nCook,Years,Pay\nIda,51,9", "Staff\nCook: Ida; Years: 51; Pay: 9"),
        ("Name,City\nIda,Oslo", "Name: Ida; City: Oslo"),
        ("Ida,Oslo\nBo,Rome", "Ida | Oslo\nBo | Rome"),
        ("Oak,5\nAsh,6", "Shop: Oak; Tills: 5\nShop: Ash; Tills: 6"),
        ("Oak,shut\nAsh,6", "Shop: Oak; Tills: shut\nShop: Ash; Tills: 6"),
        ("Oak,n/a\nAsh,6", "Shop: Oak; Tills: n/a\nShop: Ash; Tills: 6"),
    ] {
        let csv = format!("Shop,Tills\nElm,4\n\n{below}");
        assert_sheets(&[(&csv, &format!("Shop: Elm; Tills: 4\n{text}"))]);
    }
    assert_sheets(&[
        (
            "Shop,Tills,,Cook,Years\nElm,4,,Ida,51\nOak,5",
            "Shop: Elm; Tills: 4\nShop: Oak; Tills: 5\nCook: Ida; Years: 51",
        ),
        (
            "Name,Role\nAnn,Cook\n\nBo,Owner\nCy,Cook",
            "Name: Ann; Role: Cook\nName: Bo; Role: Owner\nName: Cy; Role: Cook",
        ),
        ("Shop,Q1,,Q2,Q3\nElm,1,,2,3", "Shop: Elm; Q1: 1; Q2: 2; Q3: 3"),
    ]);
    let long = format!("Shop,Tills\n{}\nCook,Years\nIda,51", "Elm,4\n".repeat(120));
    assert!(rows("a.csv", long).ends_with("Tills: 4\nCook: Ida; Years: 51"));
}

#[test]
fn a_first_row_is_a_header_only_with_evidence() {
    assert_sheets(&[
        (
            "Ann,Oslo,a@example.org\nBo,Rome,b@example.org",
            "Ann | Oslo | a@example.org\nBo | Rome | b@example.org",
        ),
        ("Ann,user\nBo,admin", "Ann | user\nBo | admin"),
        ("Ann,Oslo\nBo,Rome", "Ann | Oslo\nBo | Rome"),
        ("Ann,2024-01-02\nBo,2024-03-04", "Ann | 2024-01-02\nBo | 2024-03-04"),
        ("Name,Ann\nCity,Oslo", "Name | Ann\nCity | Oslo"),
        ("Name,City,Role\nAnn,Oslo,Cook", "Name: Ann; City: Oslo; Role: Cook"),
        ("Имя,Город\nАнна,Осло", "Имя: Анна; Город: Осло"),
        ("bird,haunt\nWren,Hedge", "bird: Wren; haunt: Hedge"),
        ("Bird,Ring\nWren,R17", "Bird: Wren; Ring: R17"),
    ]);
    assert_eq!(rows("a.xlsx", xlsx("*Bird,*Haunt\nWren,Hedge", &[])), "Bird: Wren; Haunt: Hedge");
}

#[test]
fn commas_in_a_single_column_make_no_pairs() {
    for (csv, text) in [
        (
            "address\n1 Elm St, Hull\n2 Oak Rd, Ely",
            "address: 1 Elm St, Hull\naddress: 2 Oak Rd, Ely",
        ),
        ("address\n\"1 Elm St, Hull\"\nEly", "address: 1 Elm St, Hull\naddress: Ely"),
        ("The Mill, Hull\n2 Oak Rd, Ely", "The Mill, Hull\n2 Oak Rd, Ely"),
        ("price\n1,5\n2", "price: 1,5\nprice: 2"),
        ("Ann\nBo", "Ann\nBo"),
        ("Staff\nname, city\nAnn, Oslo", "Staff\nname: Ann; city: Oslo"),
    ] {
        assert_eq!(rows("a.csv", csv), text);
    }
}

#[test]
fn formulas_with_no_saved_value_are_named() {
    let warnings = |rows: &str| read("a.xlsx", xlsx(&format!("item,total\n{rows}"), &[])).warnings;
    let unsaved = "Pen,<c><f>1+1</f><v/></c>\n";
    assert!(warnings(unsaved)[0].contains(": Costs!B2. "));
    assert!(warnings(&unsaved.repeat(25))[0].contains("Costs!B11, and 15 more. "));
    assert!(warnings(r#"Pen,<c r="AA2"><f>1</f></c>"#)[0].contains("Costs!AA2"));
    assert!(warnings(r#"<c/>,<c><f>1</f><v>1</v></c>,<c t="str"><f>""</f><v></v></c>"#).is_empty());
}

#[test]
fn the_kind_of_a_workbook_is_told_from_its_bytes() {
    let cell = |attributes| format!("<table:table-cell {attributes}/>");
    let content = format!(
        r#"<office:document-content><table:table table:name="Costs"><table:table-row>{}</table:table-row><table:table-row>{}</table:table-row></table:table></office:document-content>"#,
        [r#"office:string-value="day""#, r#"office:string-value="sum""#].map(cell).concat(),
        [r#"office:date-value="2024-03-01""#, r#"office:value="2""#, r#"table:formula="of:=1""#]
            .map(cell)
            .concat(),
    );
    let ods = |manifest| {
        zipped(&[
            ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
            ("META-INF/manifest.xml", manifest),
            ("content.xml", &content),
        ])
    };
    assert_eq!(rows("a.xlsx", ods("")), "day: 2024-03-01; sum: 2");
    assert!(read("a.xlsx", ods("")).warnings[0].contains("Costs!C2"));
    let locked = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>";
    assert!(refusal("a.xlsx", ods(locked)).contains("encrypted"));
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn each_cell_is_written_with_its_column(
        rows in prop::collection::vec(prop::array::uniform3("[a-zé]{1,3}([,;\"] ?[a-z])?"), 1..6),
        separator in prop::sample::select(&b",;\t"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let expected: Vec<_> = rows.iter().map(|[a, b, c]| format!("a: {a}\nb: {b}\nc: {c}")).collect();
        prop_assert_eq!(read("a.csv", writer.into_inner().unwrap()).text, expected.join("\n\n"));
    }

    #[test]
    fn no_layout_loses_a_number(csv in "(((name|Elm|2024|77|),){0,6}\n){1,12}") {
        prop_assert_eq!(read("a.csv", &csv).text.matches("77").count(), csv.matches("77").count());
    }
}
