SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA toolyard_backend;
CREATE SCHEMA toolyard_gateway;
CREATE SCHEMA toolyard_users;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE toolyard_backend._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE toolyard_backend.conversations (
    id text NOT NULL,
    title text NOT NULL,
    turns bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    owner text DEFAULT ''::text NOT NULL
);
CREATE TABLE toolyard_backend.turns (
    conversation_id text NOT NULL,
    number bigint NOT NULL,
    exchange text NOT NULL,
    transcript text NOT NULL
);
CREATE TABLE toolyard_backend.waiting_turns (
    approval_id text NOT NULL,
    owner text NOT NULL,
    conversation_id text,
    turn text,
    expires_at bigint NOT NULL
);
CREATE TABLE toolyard_gateway._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE toolyard_gateway.approvals (
    id text NOT NULL,
    owner text NOT NULL,
    request text NOT NULL,
    arguments text NOT NULL,
    status text NOT NULL,
    created_at bigint NOT NULL,
    deadline bigint NOT NULL,
    decided_by text,
    outcome text
);
CREATE TABLE toolyard_gateway.audit (
    id text NOT NULL,
    caller text NOT NULL,
    caller_name text NOT NULL,
    action text NOT NULL,
    tool text NOT NULL,
    outcome text NOT NULL,
    trace_id text NOT NULL,
    record text NOT NULL
);
CREATE TABLE toolyard_gateway.entries (
    kind text NOT NULL,
    name text NOT NULL,
    revision bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE toolyard_gateway.keys (
    id text NOT NULL,
    hash text NOT NULL,
    caller text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    revoked_at bigint
);
CREATE TABLE toolyard_gateway.revision (
    latest bigint NOT NULL
);
CREATE TABLE toolyard_users._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE toolyard_users.users (
    user_id text NOT NULL,
    name text NOT NULL,
    email text NOT NULL,
    age bigint
);
INSERT INTO toolyard_backend._sqlx_migrations VALUES (1, 'version 1', '2026-12-29 07:24:43.328982+00', true, '\xcefa45327ca9b687ab03d60fa33cffb91ba11186543751010ad28c7bf116e61cd76e4ce31a7aa0cff44512eb303e2d03', 24052712);
INSERT INTO toolyard_backend._sqlx_migrations VALUES (2, 'version 2', '2026-12-29 07:24:43.35502+00', true, '\xde855eec84c74fcd7e14f0185db3783c28d961077595bcfc07ee01f8c12c7481844bf82220a7e08db3bc8ff6ce4cc74d', 24059144);
INSERT INTO toolyard_backend.conversations VALUES ('64f951f4-6f53-493f-a30c-6a23d9592f39', 'When is high water?', 2, 1798529092135622, 1798529092220367, 'key:c9c5d615b517');
INSERT INTO toolyard_backend.turns VALUES ('64f951f4-6f53-493f-a30c-6a23d9592f39', 1, '{"message":"When is high water?","response":"High water is at 06:40. Überfahrt dauert 25 Minuten.\n[1] Tide Table, Spring tides","tool_calls":[{"name":"query_knowledge_base","arguments":{"question":"When is high water?"},"result":{"passages":[{"document_id":"tide-table","title":"Tide Table","section":"Spring tides","page":null,"text":"High water is at 06:40. Überfahrt dauert 25 Minuten.","score":1.0},{"document_id":"harbour-guide","title":"Harbour Guide","section":"Moorings","page":null,"text":"Boats tie up at pier 4. The Tide Table says when to leave.","score":0.0}]},"is_error":false,"duration_ms":2578}],"sources":[{"document_id":"tide-table","title":"Tide Table","section":"Spring tides","page":null,"text":"High water is at 06:40. Überfahrt dauert 25 Minuten.","score":1.0}],"model":"builtin","trace_id":"7414145722d620cf122ada1598849fb9"}', '[{"user":"When is high water?"},{"assistant":{"text":"","calls":[{"id":"call_0","name":"query_knowledge_base","arguments":{"question":"When is high water?"}}],"sources":null,"state":[{"tool":"query_knowledge_base","read_only":true,"assignments":[{"path":["question"],"is_text":true,"value":{"Given":"When is high water?"}}],"wording":"When is high water?","ignored":[]}]}},{"results":[{"Ok":{"passages":[{"document_id":"tide-table","title":"Tide Table","section":"Spring tides","page":null,"text":"High water is at 06:40. Überfahrt dauert 25 Minuten.","score":1.0},{"document_id":"harbour-guide","title":"Harbour Guide","section":"Moorings","page":null,"text":"Boats tie up at pier 4. The Tide Table says when to leave.","score":0.0}]}}]},{"assistant":{"text":"High water is at 06:40. Überfahrt dauert 25 Minuten.\n[1] Tide Table, Spring tides","calls":[],"sources":null,"state":null}}]');
INSERT INTO toolyard_backend.turns VALUES ('64f951f4-6f53-493f-a30c-6a23d9592f39', 2, '{"message":"Delete user 2","response":"I need your approval to run delete_user.","tool_calls":[{"name":"delete_user","arguments":{"user_id":"2"},"result":"delete_user has not run: it waits for a person to approve it. Do not call it again. The approval''s id is 01a2c0b0-0a68-7781-b45c-a2ae19f5abe5.","is_error":true,"duration_ms":25,"pending":true}],"sources":[],"model":"builtin","trace_id":"b5e6014fc2552b3fa0c1713784bfe1df","pending_approval":{"id":"01a2c0b0-0a68-7781-b45c-a2ae19f5abe5","name":"delete_user","arguments":{"user_id":"2"}}}', '[{"user":"Delete user 2"},{"assistant":{"text":"","calls":[{"id":"call_0","name":"delete_user","arguments":{"user_id":"2"}}],"sources":null,"state":[{"tool":"delete_user","read_only":false,"assignments":[{"path":["user_id"],"is_text":true,"value":{"Given":"2"}}],"wording":"Delete user 2","ignored":[]}]}},{"results":[{"Err":"delete_user has not run: it waits for a person to approve it. Do not call it again. The approval''s id is 01a2c0b0-0a68-7781-b45c-a2ae19f5abe5."}]},{"assistant":{"text":"I need your approval to run delete_user.","calls":[],"sources":null,"state":null}}]');
INSERT INTO toolyard_backend.waiting_turns VALUES ('01a2c0b0-0a68-7781-b45c-a2ae19f5abe5', 'key:c9c5d615b517', '64f951f4-6f53-493f-a30c-6a23d9592f39', '{"caller":{"id":"key:c9c5d615b517","name":"recorded","scopes":["admin"],"expires_at":2113889083},"agent":null,"message":"Delete user 2","transcript":[{"user":"When is high water?"},{"assistant":{"text":"","calls":[{"id":"call_0","name":"query_knowledge_base","arguments":{"question":"When is high water?"}}],"sources":null,"state":[{"tool":"query_knowledge_base","read_only":true,"assignments":[{"path":["question"],"is_text":true,"value":{"Given":"When is high water?"}}],"wording":"When is high water?","ignored":[]}]}},{"results":[{"Ok":{"passages":[{"document_id":"tide-table","title":"Tide Table","section":"Spring tides","page":null,"text":"High water is at 06:40. Überfahrt dauert 25 Minuten.","score":1.0},{"document_id":"harbour-guide","title":"Harbour Guide","section":"Moorings","page":null,"text":"Boats tie up at pier 4. The Tide Table says when to leave.","score":0.0}]}}]},{"assistant":{"text":"High water is at 06:40. Überfahrt dauert 25 Minuten.\n[1] Tide Table, Spring tides","calls":[],"sources":null,"state":null}},{"user":"Delete user 2"}],"start":4,"place":{"conversation_id":"64f951f4-6f53-493f-a30c-6a23d9592f39","number":2},"pause":{"step":{"text":"","calls":[{"id":"call_0","name":"delete_user","arguments":{"user_id":"2"}}],"sources":null,"state":[{"tool":"delete_user","read_only":false,"assignments":[{"path":["user_id"],"is_text":true,"value":{"Given":"2"}}],"wording":"Delete user 2","ignored":[]}]},"number":1,"first_call":0,"ledger":{"records":[{"name":"delete_user","arguments":{"user_id":"2"},"result":"delete_user has not run: it waits for a person to approve it. Do not call it again. The approval''s id is 01a2c0b0-0a68-7781-b45c-a2ae19f5abe5.","is_error":true,"duration_ms":25,"pending":true}],"writes":[],"waiting":[[0,{"id":"01a2c0b0-0a68-7781-b45c-a2ae19f5abe5","name":"delete_user","arguments":{"user_id":"2"}}]]},"decided":null}}', 2113889092229538);
INSERT INTO toolyard_gateway._sqlx_migrations VALUES (1, 'version 1', '2026-12-29 07:24:43.155276+00', true, '\xf8b73b616ca3ada15682bfabf474f87d2866ebfd588a6ab18efd99bdbf37d82066570a9e08d2b74ba337f4e69f39734d', 13709578);
INSERT INTO toolyard_gateway._sqlx_migrations VALUES (2, 'version 2', '2026-12-29 07:24:43.17387+00', true, '\x5734dfcf5d740829588f7580bc4911514a93dd29ae880601246187512f5c1d068db98498adcb7ac6c1e0572fb37e473e', 39205335);
INSERT INTO toolyard_gateway.approvals VALUES ('01a2c0af-fae9-73e5-875e-2088b86417e9', 'key:c9c5d615b517', '{"name":"delete_user","is_upload":false,"caller":{"id":"key:c9c5d615b517","name":"recorded","scopes":["admin"],"expires_at":2113889083},"agent":null,"is_from_chat":false}', '{"user_id":"1"}', 'pending', 1798529088234, 2113889088234, NULL, NULL);
INSERT INTO toolyard_gateway.approvals VALUES ('01a2c0b0-0a68-7781-b45c-a2ae19f5abe5', 'key:c9c5d615b517', '{"name":"delete_user","is_upload":false,"caller":{"id":"key:c9c5d615b517","name":"recorded","scopes":["admin"],"expires_at":2113889083},"agent":null,"is_from_chat":true}', '{"user_id":"2"}', 'pending', 1798529092201, 2113889092201, NULL, NULL);
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-e82b-7233-9c8e-4572519bfa5f', 'token:admin', 'admin', 'POST /keys', '', 'ok', '7039083b735ea32e8894c3f9f96bbe3b', '{"id":"01a2c0af-e82b-7233-9c8e-4572519bfa5f","time":"2026-12-29T07:24:43.435Z","caller":"token:admin","caller_name":"admin","action":"POST /keys","arguments":{"id":"c9c5d615b517","name":"recorded","scopes":["admin"],"agents":[],"tools":[]},"outcome":"ok","duration_ms":15.744,"trace_id":"7039083b735ea32e8894c3f9f96bbe3b"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-e841-75b0-99b8-80bef2595f54', 'key:c9c5d615b517', 'recorded', 'call', 'add_document', 'ok', 'c546e72560e5c873ef6ba296bd9051f3', '{"id":"01a2c0af-e841-75b0-99b8-80bef2595f54","time":"2026-12-29T07:24:43.457Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"add_document","arguments":{"document_id":"harbour-guide","title":"Harbour Guide","text":"# Moorings\n\nBoats tie up at pier 4. The Tide Table says when to leave.","tags":["sea"]},"origin":"direct","outcome":"ok","duration_ms":3173.561,"trace_id":"c546e72560e5c873ef6ba296bd9051f3"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-f4aa-75af-81cb-6afd8eb96bc6', 'key:c9c5d615b517', 'recorded', 'call', 'add_document', 'ok', 'a2327f4c5d32ef02a10741515c8e4b83', '{"id":"01a2c0af-f4aa-75af-81cb-6afd8eb96bc6","time":"2026-12-29T07:24:46.634Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"add_document","arguments":{"document_id":"tide-table","title":"Tide Table","text":"# Spring tides\n\nHigh water is at 06:40. Überfahrt dauert 25 Minuten.","tags":["sea"]},"origin":"direct","outcome":"ok","duration_ms":1246.944,"trace_id":"a2327f4c5d32ef02a10741515c8e4b83"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-f98f-7045-8c10-604dcb8680ac', 'key:c9c5d615b517', 'recorded', 'call', 'create_user', 'ok', 'f08f5f89555a5dd790e86ee48fcfe1bc', '{"id":"01a2c0af-f98f-7045-8c10-604dcb8680ac","time":"2026-12-29T07:24:47.887Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"create_user","arguments":{"user_id":"1","name":"User 1","email":"u@example.com"},"origin":"direct","outcome":"ok","duration_ms":22.849,"trace_id":"f08f5f89555a5dd790e86ee48fcfe1bc"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-f9a8-7166-89a4-ed0d554840b4', 'key:c9c5d615b517', 'recorded', 'call', 'create_user', 'ok', '29b12c02eced68ffc2703e120d551a27', '{"id":"01a2c0af-f9a8-7166-89a4-ed0d554840b4","time":"2026-12-29T07:24:47.912Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"create_user","arguments":{"user_id":"2","name":"User 2","email":"u@example.com"},"origin":"direct","outcome":"ok","duration_ms":14.305,"trace_id":"29b12c02eced68ffc2703e120d551a27"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-f9b8-7476-a0cd-b32fe1f6b019', 'key:c9c5d615b517', 'recorded', 'POST /apis', '', 'ok', 'fc76b81092245c1b1162ccfb9f648af1', '{"id":"01a2c0af-f9b8-7476-a0cd-b32fe1f6b019","time":"2026-12-29T07:24:47.928Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"POST /apis","arguments":{"name":"shop","origins":["http://shop.test"]},"outcome":"ok","duration_ms":112.267,"trace_id":"fc76b81092245c1b1162ccfb9f648af1"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-fa2a-76e4-a41e-4169a13c8b55', 'key:c9c5d615b517', 'recorded', 'POST /skills', '', 'ok', 'f797d0e553e92897effff6d2104353b7', '{"id":"01a2c0af-fa2a-76e4-a41e-4169a13c8b55","time":"2026-12-29T07:24:48.043Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"POST /skills","arguments":{"name":"sailing","tools":["get_document"]},"outcome":"ok","duration_ms":35.98,"trace_id":"f797d0e553e92897effff6d2104353b7"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-fa50-711c-9dd5-da26f7845325', 'key:c9c5d615b517', 'recorded', 'POST /agents', '', 'ok', '91c9d21a4188e1cc1be3eb6773db99be', '{"id":"01a2c0af-fa50-711c-9dd5-da26f7845325","time":"2026-12-29T07:24:48.080Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"POST /agents","arguments":{"id":"skipper","name":"Skipper","skills":["sailing"]},"outcome":"ok","duration_ms":36.256,"trace_id":"91c9d21a4188e1cc1be3eb6773db99be"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-fa7a-7375-a4fc-b4a741b0c4a2', 'key:c9c5d615b517', 'recorded', 'POST /policies', '', 'ok', '674ce05bab35172cfa03d82eff9bd662', '{"id":"01a2c0af-fa7a-7375-a4fc-b4a741b0c4a2","time":"2026-12-29T07:24:48.122Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"POST /policies","arguments":{"id":"hold-deletes","tools":"delete_user","action":"approve"},"outcome":"ok","duration_ms":67.152,"trace_id":"674ce05bab35172cfa03d82eff9bd662"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-fac4-732d-a2c4-6d300345044e', 'key:c9c5d615b517', 'recorded', 'POST /policies', '', 'ok', '5405eaaa70ae4b3fdb11c2715ecb5ce7', '{"id":"01a2c0af-fac4-732d-a2c4-6d300345044e","time":"2026-12-29T07:24:48.196Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"POST /policies","arguments":{"id":"no-wipes","tools":"shop__wipe*","action":"deny"},"outcome":"ok","duration_ms":33.266,"trace_id":"5405eaaa70ae4b3fdb11c2715ecb5ce7"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-fae9-73e5-875e-2087d9736efe', 'key:c9c5d615b517', 'recorded', 'call', 'delete_user', 'pending', '591462a338a5aef9bcc400d7314e55c6', '{"id":"01a2c0af-fae9-73e5-875e-2087d9736efe","time":"2026-12-29T07:24:48.233Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"delete_user","arguments":{"user_id":"1"},"origin":"direct","approval_id":"01a2c0af-fae9-73e5-875e-2088b86417e9","outcome":"pending","duration_ms":7.503,"trace_id":"591462a338a5aef9bcc400d7314e55c6"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0af-ffc5-72f7-80cf-65b598c1ea55', 'key:c9c5d615b517', 'recorded', 'call', 'query_knowledge_base', 'ok', '7414145722d620cf122ada1598849fb9', '{"id":"01a2c0af-ffc5-72f7-80cf-65b598c1ea55","time":"2026-12-29T07:24:49.477Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"query_knowledge_base","arguments":{"question":"When is high water?"},"origin":"chat","outcome":"ok","duration_ms":2548.664,"trace_id":"7414145722d620cf122ada1598849fb9"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0b0-0a68-7781-b45c-a2adafbeb24a', 'key:c9c5d615b517', 'recorded', 'call', 'delete_user', 'pending', 'b5e6014fc2552b3fa0c1713784bfe1df', '{"id":"01a2c0b0-0a68-7781-b45c-a2adafbeb24a","time":"2026-12-29T07:24:52.200Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"delete_user","arguments":{"user_id":"2"},"origin":"chat","approval_id":"01a2c0b0-0a68-7781-b45c-a2ae19f5abe5","outcome":"pending","duration_ms":2.488,"trace_id":"b5e6014fc2552b3fa0c1713784bfe1df"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0b0-0ad3-7538-af5e-ac749fdd9f5a', 'key:c9c5d615b517', 'recorded', 'call', 'list_users', 'ok', 'a444aaa6156075cc71745cd094735e63', '{"id":"01a2c0b0-0ad3-7538-af5e-ac749fdd9f5a","time":"2026-12-29T07:24:52.307Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"list_users","arguments":{},"origin":"direct","outcome":"ok","duration_ms":19.18,"trace_id":"a444aaa6156075cc71745cd094735e63"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0b0-0aee-72d6-8389-f5d0e537e01d', 'key:c9c5d615b517', 'recorded', 'call', 'list_documents', 'ok', '046d6e84f39b83b200222e0bee4b1578', '{"id":"01a2c0b0-0aee-72d6-8389-f5d0e537e01d","time":"2026-12-29T07:24:52.334Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"list_documents","arguments":{},"origin":"direct","outcome":"ok","duration_ms":323.085,"trace_id":"046d6e84f39b83b200222e0bee4b1578"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0b0-0c33-7267-b082-bba0600e115b', 'key:c9c5d615b517', 'recorded', 'call', 'get_document', 'ok', 'b50191520b8b78c7e2892571fe3b4968', '{"id":"01a2c0b0-0c33-7267-b082-bba0600e115b","time":"2026-12-29T07:24:52.659Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"get_document","arguments":{"document_id":"harbour-guide"},"origin":"direct","outcome":"ok","duration_ms":520.499,"trace_id":"b50191520b8b78c7e2892571fe3b4968"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0b0-0e46-75b4-9221-a56ae3f9ccd1', 'key:c9c5d615b517', 'recorded', 'call', 'get_document', 'ok', '4fd51ffaedbd69b26068981d4114bba2', '{"id":"01a2c0b0-0e46-75b4-9221-a56ae3f9ccd1","time":"2026-12-29T07:24:53.190Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"get_document","arguments":{"document_id":"tide-table"},"origin":"direct","outcome":"ok","duration_ms":32.52,"trace_id":"4fd51ffaedbd69b26068981d4114bba2"}');
INSERT INTO toolyard_gateway.audit VALUES ('01a2c0b0-0e71-7401-b2c3-a17fb22d6590', 'key:c9c5d615b517', 'recorded', 'call', 'get_document', 'ok', '4b2b155a7b350fea9291dedfb0a9495c', '{"id":"01a2c0b0-0e71-7401-b2c3-a17fb22d6590","time":"2026-12-29T07:24:53.233Z","caller":"key:c9c5d615b517","caller_name":"recorded","action":"call","tool":"get_document","arguments":{"document_id":"harbour-guide","links":true},"origin":"direct","outcome":"ok","duration_ms":1023.02,"trace_id":"4b2b155a7b350fea9291dedfb0a9495c"}');
INSERT INTO toolyard_gateway.entries VALUES ('source', 'shop', 1, '{"api":{"document":{"text":"{\"openapi\":\"3.0.3\",\"info\":{\"title\":\"Shop\"},\"servers\":[{\"url\":\"http://shop.test\"}],\"paths\":{\"/orders\":{\"get\":{\"operationId\":\"listOrders\",\"parameters\":[{\"name\":\"page[size]\",\"in\":\"query\",\"schema\":{\"type\":\"integer\"}}]},\"delete\":{\"operationId\":\"wipeOrders\"}}}}"},"base_url":null,"credentials":{"header_names":["x-api-key"],"secret":"HJsyJyQPJdrChnNbb+pVeYvoeimvG9tsg3rChq8cePke3THSqKEpnOZKK5Vx7WBw8jeCoOnTRLZ+PQWiPhuFbifFWfrO7D64CCYT+EkYxtGn0i8ZUWQTkSa/JPdCJSdDX7Wh+rlaKM3m6vpQe/Q="},"imported":"{\"format\":1,\"api\":{\"title\":\"Shop\",\"description\":\"\",\"skipped\":[],\"operations\":[{\"id\":\"listOrders\",\"method\":\"GET\",\"path\":\"/orders\",\"server\":\"http://shop.test/\",\"description\":\"GET /orders\",\"tags\":[],\"parameters\":[{\"name\":\"page[size]\",\"place\":\"query\",\"required\":false,\"encoding\":{\"styled\":{\"style\":\"form\",\"explode\":true,\"allow_reserved\":false}},\"schema\":\"@f0765dbf409c74f0\"}],\"body\":null,\"accept\":null},{\"id\":\"wipeOrders\",\"method\":\"DELETE\",\"path\":\"/orders\",\"server\":\"http://shop.test/\",\"description\":\"DELETE /orders\",\"tags\":[],\"parameters\":[],\"body\":null,\"accept\":null}],\"schemas\":{\"@f0765dbf409c74f0\":{\"type\":\"integer\"}}}}"}}');
INSERT INTO toolyard_gateway.entries VALUES ('skill', 'sailing', 2, '{"name":"sailing","description":"Boats","prompt":"Be brief.","tools":["get_document"]}');
INSERT INTO toolyard_gateway.entries VALUES ('agent', 'skipper', 3, '{"id":null,"name":"Skipper","description":"Sails","skills":["sailing"]}');
INSERT INTO toolyard_gateway.entries VALUES ('policy', 'hold-deletes', 4, '{"id":"hold-deletes","tools":"delete_user","action":"approve"}');
INSERT INTO toolyard_gateway.entries VALUES ('policy', 'no-wipes', 5, '{"id":"no-wipes","tools":"shop__wipe*","action":"deny"}');
INSERT INTO toolyard_gateway.keys VALUES ('c9c5d615b517', 'bdb7e04cb8a7311ada24559b52846024854f1a484977469fc9b681799f2a4ca0', '{"id":"key:c9c5d615b517","name":"recorded","scopes":["admin"],"expires_at":2113889083}', 1798529083443, 2113889083443, NULL);
INSERT INTO toolyard_gateway.revision VALUES (5);
INSERT INTO toolyard_users._sqlx_migrations VALUES (1, 'version 1', '2026-12-29 07:24:34.828599+00', true, '\xd696b3abf6763d02e2405a69ba6db5b8c52b6b68a445b5eb0f19394afc98ae45bebfc95b9f612dbf929f4336bbbcdf32', 12510830);
INSERT INTO toolyard_users.users VALUES ('1', 'User 1', 'u@example.com', NULL);
INSERT INTO toolyard_users.users VALUES ('2', 'User 2', 'u@example.com', NULL);
ALTER TABLE ONLY toolyard_backend._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY toolyard_backend.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY toolyard_backend.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (conversation_id, number);
ALTER TABLE ONLY toolyard_backend.waiting_turns
    ADD CONSTRAINT waiting_turns_pkey PRIMARY KEY (approval_id);
ALTER TABLE ONLY toolyard_gateway._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY toolyard_gateway.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY toolyard_gateway.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY toolyard_gateway.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY toolyard_gateway.keys
    ADD CONSTRAINT keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY toolyard_gateway.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY toolyard_users._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY toolyard_users.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (user_id);
CREATE INDEX conversations_by_recency ON toolyard_backend.conversations USING btree (owner, updated_at, id);
CREATE INDEX waiting_turns_by_conversation ON toolyard_backend.waiting_turns USING btree (conversation_id);
CREATE INDEX approvals_by_owner ON toolyard_gateway.approvals USING btree (owner, status, deadline);
ALTER TABLE ONLY toolyard_backend.turns
    ADD CONSTRAINT turns_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES toolyard_backend.conversations(id) ON DELETE CASCADE;
ALTER TABLE ONLY toolyard_backend.waiting_turns
    ADD CONSTRAINT waiting_turns_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES toolyard_backend.conversations(id) ON DELETE CASCADE;
