//! The store suite. Every case runs on SQLite, and under `scripts/with-neo4j.sh` on Neo4j, both with
//! the index in memory and with Neo4j's own.

mod collections;
mod documents;
mod fixture;
mod index;
mod links;
mod maintenance;
mod ranking;
mod typing;

use proptest::test_runner::{Config, RngSeed};

use self::fixture::Fixture;

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

macro_rules! on_both_stores {
    ($($topic:ident: [$($case:ident),+ $(,)?],)+) => {
        mod sqlite {
            $($(
                #[tokio::test]
                async fn $case() {
                    super::$topic::$case(&super::Fixture::sqlite().await).await;
                }
            )+)+
        }

        mod neo4j {
            $($(
                #[tokio::test]
                #[ignore = "needs Neo4j"]
                async fn $case() {
                    let store = super::Fixture::neo4j().await;
                    super::$topic::$case(&store).await;
                    store.erase().await;
                }
            )+)+
        }

        mod neo4j_alone {
            $($(
                #[tokio::test]
                #[ignore = "needs Neo4j"]
                async fn $case() {
                    let store = super::Fixture::neo4j().await.searching_in_neo4j();
                    super::$topic::$case(&store).await;
                    store.erase().await;
                }
            )+)+
        }
    };
}

on_both_stores! {
    documents: [
        a_document_is_added_read_in_parts_and_deleted,
        a_document_is_replaced_whole_or_skipped_if_unchanged,
        a_document_opens_at_a_passage_and_is_found_by_its_name,
        bad_documents_are_refused_by_cause,
        lists_page_and_filter,
        documents_are_resources,
        two_replicas_leave_one_copy_and_see_each_other,
        a_newer_schema_is_refused,
    ],
    collections: [
        a_reader_of_one_passage_in_a_hundred_gets_full_results,
        hidden_documents_change_no_link_that_a_search_follows,
        a_reader_of_every_collection_can_search,
        new_tags_or_a_new_parser_embed_nothing,
        an_export_keeps_collections_closed,
    ],
    index: [
        a_search_sees_what_another_replica_did_a_moment_ago,
        a_title_that_is_an_everyday_word_links_few_passages,
    ],
    ranking: [
        the_samples_answer_questions_and_cosine_shows_when_they_do_not,
        any_text_is_a_safe_query,
        an_exact_identifier_finds_its_passage,
        a_tag_filter_fills_top_k,
    ],
    typing: [
        spelling_is_mended_with_the_words_that_the_search_can_see,
        a_code_is_found_however_it_is_spaced,
        a_rare_word_wins,
        a_follow_up_is_read_with_the_question_before_and_a_new_question_is_not,
        the_reply_says_which_ranking_it_got,
        russian_forms_and_thai_words_are_found,
        documents_with_the_terms_of_an_earlier_release_are_still_found,
    ],
    links: [
        links_are_right_in_any_order,
        imported_documents_link_to_each_other,
        links_follow_updates_and_deletes,
        a_document_lists_the_links_that_a_search_follows,
        generic_and_much_mentioned_titles_are_not_followed,
        a_link_does_not_lead_out_of_a_tag_filter,
        replicas_that_write_at_once_miss_no_mention,
    ],
    maintenance: [
        a_mismatch_is_reported_and_a_broken_reindex_resumes,
        an_export_restores_documents_vectors_and_links,
        a_damaged_export_is_named,
        an_export_that_repeats_an_id_leaves_its_last_version,
    ],
}
