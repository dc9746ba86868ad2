/**
 * A PDF with a page for each list of lines. A page with none is a picture, as a scan is.
 * @param {string[][]} pages
 */
export function pdfOf(pages) {
  const stream = (data, fields = "") =>
    `<< ${fields} /Length ${data.length} >>\nstream\n${data}\nendstream`;
  const picture =
    "/Subtype /Image /Width 64 /Height 64 /ColorSpace /DeviceGray /BitsPerComponent 8";
  const kids = pages.map((_, index) => `${5 + 2 * index} 0 R`).join(" ");
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Kids [${kids}] /Count ${pages.length} >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    stream("x".repeat(64 * 64), `/Type /XObject ${picture}`),
    ...pages.flatMap((lines, index) => {
      const uses = lines.length ? "/Font << /F 3 0 R >>" : "/XObject << /I 4 0 R >>";
      const text = `BT /F 10 Tf 13 TL 50 720 Td ${lines.map((it) => `(${it}) Tj T*`).join(" ")} ET`;
      const fields = `/MediaBox [0 0 612 792] /Resources << ${uses} >> /Contents ${6 + 2 * index} 0 R`;
      return [
        `<< /Type /Page /Parent 2 0 R ${fields} >>`,
        stream(lines.length ? text : "q 612 0 0 792 0 0 cm /I Do Q"),
      ];
    }),
  ];
  let [file, table] = ["%PDF-1.4\n", `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`];
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>`;
  return `${file}${table}${trailer}\nstartxref\n${file.length}\n%%EOF\n`;
}
