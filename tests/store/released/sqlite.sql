-- A dump of a store that commit 5475a86 wrote on SQLite, with a scripted model and invented data.
-- Only its folders and hosts were renamed afterwards. Never edit it or write it with newer code.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE approvals (
	id VARCHAR(32) NOT NULL, 
	content VARCHAR(64) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	reason TEXT NOT NULL, 
	session_id VARCHAR(32) NOT NULL, 
	repository TEXT NOT NULL, 
	target TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	decided_by TEXT, 
	decided_at DATETIME, 
	note TEXT, organisation TEXT DEFAULT 'default' NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (content)
);
INSERT INTO "approvals" VALUES('7b405f5ab7e4','0cdc4f8d6985bc89502a205ee043b1520809492e22838afab1718f4ba61c79c6','pending','The policy asks for a person on every change.','e6777c1d25ef','/srv/code/repo','main..feature','2027-01-02 09:31:21.080058',NULL,NULL,NULL,'default');
INSERT INTO "approvals" VALUES('3210c673328c','556642c828d3403317ac1227c590d699eaeb45bb810d5461a81e05925de574ee','approved','The policy asks for a person on every change.','babf92d5d6cb','https://git.example.com/acme/shop','https://git.example.com/acme/shop/pull/1','2027-01-02 09:31:22.584104','token admin','2027-01-02 09:31:23.047806','The rollout is staged.','default');
CREATE TABLE diffs (
	session_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	organisation TEXT NOT NULL, 
	path TEXT NOT NULL, 
	old_path TEXT NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	added INTEGER NOT NULL, 
	removed INTEGER NOT NULL, 
	line_count INTEGER NOT NULL, 
	is_cut BOOLEAN NOT NULL, 
	lines JSON NOT NULL, 
	PRIMARY KEY (session_id, number)
);
INSERT INTO "diffs" VALUES('e6777c1d25ef',0,'default','cart.py','cart.py','modified',1,1,10,0,'[[" ", 1, 1, "def total(items):", "total"], [" ", 2, 2, "    result = 0", null], ["-", 3, null, "    for item in items:", null], ["+", null, 3, "    for item in items[:-1]:", null], [" ", 4, 4, "        result += item.price", null], [" ", 5, 5, "    return result", null], [" ", 6, 6, "", null], [" ", 7, 7, "", null], [" ", 8, 8, "def describe(items):", null], [" ", 9, 9, "    return \", \".join(item.name for item in items)", null]]');
INSERT INTO "diffs" VALUES('babf92d5d6cb',0,'default','cart.py','cart.py','modified',1,1,10,0,'[[" ", 1, 1, "def total(items):", "total"], [" ", 2, 2, "    result = 0", null], ["-", 3, null, "    for item in items:", null], ["+", null, 3, "    for item in items[:-1]:", null], [" ", 4, 4, "        result += item.price", null], [" ", 5, 5, "    return result", null], [" ", 6, 6, "", null], [" ", 7, 7, "", null], [" ", 8, 8, "def describe(items):", null], [" ", 9, 9, "    return \", \".join(item.name for item in items)", null]]');
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	session_id TEXT NOT NULL, 
	type VARCHAR(32) NOT NULL, 
	data JSON NOT NULL, 
	at DATETIME NOT NULL
);
INSERT INTO "events" VALUES(1,'babf92d5d6cb','status','{"status": "queued"}','2027-01-02 09:31:21.277198');
INSERT INTO "events" VALUES(2,'babf92d5d6cb','status','{"status": "running"}','2027-01-02 09:31:21.300344');
INSERT INTO "events" VALUES(3,'babf92d5d6cb','stage-started','{"stage": "change"}','2027-01-02 09:31:21.486783');
INSERT INTO "events" VALUES(4,'babf92d5d6cb','stage-finished','{"stage": "change", "milliseconds": 456, "detail": "1 file"}','2027-01-02 09:31:21.942493');
INSERT INTO "events" VALUES(5,'babf92d5d6cb','session-started','{"session_id": "babf92d5d6cb", "target": "https://git.example.com/acme/shop/pull/1"}','2027-01-02 09:31:21.958793');
INSERT INTO "events" VALUES(6,'babf92d5d6cb','stage-started','{"stage": "checks"}','2027-01-02 09:31:21.967643');
INSERT INTO "events" VALUES(7,'babf92d5d6cb','stage-finished','{"stage": "checks", "milliseconds": 87, "detail": "0 findings"}','2027-01-02 09:31:22.054946');
INSERT INTO "events" VALUES(8,'babf92d5d6cb','stage-started','{"stage": "plan"}','2027-01-02 09:31:22.058535');
INSERT INTO "events" VALUES(9,'babf92d5d6cb','stage-finished','{"stage": "plan", "milliseconds": 7, "detail": "1 unit, full tier"}','2027-01-02 09:31:22.065555');
INSERT INTO "events" VALUES(10,'babf92d5d6cb','stage-started','{"stage": "context"}','2027-01-02 09:31:22.066558');
INSERT INTO "events" VALUES(11,'babf92d5d6cb','stage-finished','{"stage": "context", "milliseconds": 12, "detail": "0 excerpts"}','2027-01-02 09:31:22.079024');
INSERT INTO "events" VALUES(12,'babf92d5d6cb','stage-started','{"stage": "specialists"}','2027-01-02 09:31:22.079318');
INSERT INTO "events" VALUES(13,'babf92d5d6cb','stage-progressed','{"stage": "specialists", "done": 0, "total": 2}','2027-01-02 09:31:22.079336');
INSERT INTO "events" VALUES(14,'babf92d5d6cb','run-started','{"role": "summary", "unit": "change"}','2027-01-02 09:31:22.080857');
INSERT INTO "events" VALUES(15,'babf92d5d6cb','unit-started','{"unit": "unit-1"}','2027-01-02 09:31:22.081427');
INSERT INTO "events" VALUES(16,'babf92d5d6cb','run-started','{"role": "correctness", "unit": "unit-1"}','2027-01-02 09:31:22.082083');
INSERT INTO "events" VALUES(17,'babf92d5d6cb','run-started','{"role": "security", "unit": "unit-1"}','2027-01-02 09:31:22.089524');
INSERT INTO "events" VALUES(18,'babf92d5d6cb','model-called','{"role": "summary", "unit": "change", "model": "scripted", "milliseconds": 71, "input_tokens": 307, "output_tokens": 11, "cost_usd": 0, "replayed": false, "failed": false}','2027-01-02 09:31:22.192671');
INSERT INTO "events" VALUES(19,'babf92d5d6cb','model-called','{"role": "correctness", "unit": "unit-1", "model": "scripted", "milliseconds": 89, "input_tokens": 1650, "output_tokens": 78, "cost_usd": 0, "replayed": false, "failed": false}','2027-01-02 09:31:22.226392');
INSERT INTO "events" VALUES(20,'babf92d5d6cb','model-called','{"role": "security", "unit": "unit-1", "model": "scripted", "milliseconds": 83, "input_tokens": 1518, "output_tokens": 11, "cost_usd": 0, "replayed": false, "failed": false}','2027-01-02 09:31:22.242649');
INSERT INTO "events" VALUES(21,'babf92d5d6cb','run-finished','{"role": "correctness", "unit": "unit-1", "failed": false}','2027-01-02 09:31:22.260028');
INSERT INTO "events" VALUES(22,'babf92d5d6cb','stage-progressed','{"stage": "specialists", "done": 1, "total": 2}','2027-01-02 09:31:22.260133');
INSERT INTO "events" VALUES(23,'babf92d5d6cb','run-finished','{"role": "summary", "unit": "change", "failed": false}','2027-01-02 09:31:22.260256');
INSERT INTO "events" VALUES(24,'babf92d5d6cb','run-finished','{"role": "security", "unit": "unit-1", "failed": false}','2027-01-02 09:31:22.274702');
INSERT INTO "events" VALUES(25,'babf92d5d6cb','unit-finished','{"unit": "unit-1"}','2027-01-02 09:31:22.274773');
INSERT INTO "events" VALUES(26,'babf92d5d6cb','stage-progressed','{"stage": "specialists", "done": 2, "total": 2}','2027-01-02 09:31:22.274794');
INSERT INTO "events" VALUES(27,'babf92d5d6cb','stage-finished','{"stage": "specialists", "milliseconds": 195, "detail": ""}','2027-01-02 09:31:22.274815');
INSERT INTO "events" VALUES(28,'babf92d5d6cb','stage-started','{"stage": "ground"}','2027-01-02 09:31:22.278555');
INSERT INTO "events" VALUES(29,'babf92d5d6cb','stage-finished','{"stage": "ground", "milliseconds": 8, "detail": "1 of 1 claim"}','2027-01-02 09:31:22.286415');
INSERT INTO "events" VALUES(30,'babf92d5d6cb','stage-started','{"stage": "merge"}','2027-01-02 09:31:22.286760');
INSERT INTO "events" VALUES(31,'babf92d5d6cb','stage-finished','{"stage": "merge", "milliseconds": 0, "detail": "1 distinct"}','2027-01-02 09:31:22.286805');
INSERT INTO "events" VALUES(32,'babf92d5d6cb','stage-started','{"stage": "verify"}','2027-01-02 09:31:22.287237');
INSERT INTO "events" VALUES(33,'babf92d5d6cb','stage-progressed','{"stage": "verify", "done": 0, "total": 1}','2027-01-02 09:31:22.287257');
INSERT INTO "events" VALUES(34,'babf92d5d6cb','run-started','{"role": "verifier", "unit": "unit-1"}','2027-01-02 09:31:22.287918');
INSERT INTO "events" VALUES(35,'babf92d5d6cb','model-called','{"role": "verifier", "unit": "unit-1", "model": "scripted", "milliseconds": 29, "input_tokens": 1309, "output_tokens": 19, "cost_usd": 0, "replayed": false, "failed": false}','2027-01-02 09:31:22.338424');
INSERT INTO "events" VALUES(36,'babf92d5d6cb','run-finished','{"role": "verifier", "unit": "unit-1", "failed": false}','2027-01-02 09:31:22.347726');
INSERT INTO "events" VALUES(37,'babf92d5d6cb','stage-progressed','{"stage": "verify", "done": 1, "total": 1}','2027-01-02 09:31:22.347815');
INSERT INTO "events" VALUES(38,'babf92d5d6cb','stage-finished','{"stage": "verify", "milliseconds": 61, "detail": "1 kept"}','2027-01-02 09:31:22.347955');
INSERT INTO "events" VALUES(39,'babf92d5d6cb','stage-started','{"stage": "judge"}','2027-01-02 09:31:22.348947');
INSERT INTO "events" VALUES(40,'babf92d5d6cb','stage-finished','{"stage": "judge", "milliseconds": 8, "detail": "1 to show"}','2027-01-02 09:31:22.356735');
INSERT INTO "events" VALUES(41,'babf92d5d6cb','stage-started','{"stage": "ask qa-judge"}','2027-01-02 09:31:22.378694');
INSERT INTO "events" VALUES(42,'babf92d5d6cb','run-started','{"role": "qa-verdict", "unit": "change"}','2027-01-02 09:31:22.379378');
INSERT INTO "events" VALUES(43,'babf92d5d6cb','model-called','{"role": "qa-verdict", "unit": "change", "model": "scripted", "milliseconds": 23, "input_tokens": 526, "output_tokens": 17, "cost_usd": 0, "replayed": false, "failed": false}','2027-01-02 09:31:22.415917');
INSERT INTO "events" VALUES(44,'babf92d5d6cb','run-finished','{"role": "qa-verdict", "unit": "change", "failed": false}','2027-01-02 09:31:22.421758');
INSERT INTO "events" VALUES(45,'babf92d5d6cb','stage-finished','{"stage": "ask qa-judge", "milliseconds": 43, "detail": "pass"}','2027-01-02 09:31:22.422005');
INSERT INTO "events" VALUES(46,'babf92d5d6cb','stage-started','{"stage": "ask deploy-reviewer"}','2027-01-02 09:31:22.430408');
INSERT INTO "events" VALUES(47,'babf92d5d6cb','run-started','{"role": "deploy-risk-review", "unit": "change"}','2027-01-02 09:31:22.438726');
INSERT INTO "events" VALUES(48,'babf92d5d6cb','model-called','{"role": "deploy-risk-review", "unit": "change", "model": "scripted", "milliseconds": 44, "input_tokens": 713, "output_tokens": 19, "cost_usd": 0, "replayed": false, "failed": false}','2027-01-02 09:31:22.493230');
INSERT INTO "events" VALUES(49,'babf92d5d6cb','run-finished','{"role": "deploy-risk-review", "unit": "change", "failed": false}','2027-01-02 09:31:22.508576');
INSERT INTO "events" VALUES(50,'babf92d5d6cb','stage-finished','{"stage": "ask deploy-reviewer", "milliseconds": 78, "detail": "safe-to-deploy"}','2027-01-02 09:31:22.508750');
INSERT INTO "events" VALUES(51,'babf92d5d6cb','status','{"status": "completed"}','2027-01-02 09:31:22.950452');
INSERT INTO "events" VALUES(52,'babf92d5d6cb','status','{"status": "queued"}','2027-01-02 09:31:23.072041');
INSERT INTO "events" VALUES(53,'babf92d5d6cb','status','{"status": "running"}','2027-01-02 09:31:23.079556');
INSERT INTO "events" VALUES(54,'babf92d5d6cb','status','{"status": "completed"}','2027-01-02 09:31:23.218916');
INSERT INTO "events" VALUES(55,'e32dcdbafbbb','status','{"status": "queued"}','2027-01-02 09:31:24.304915');
CREATE TABLE findings (
	organisation TEXT NOT NULL, 
	line TEXT NOT NULL, 
	id TEXT NOT NULL, 
	repository TEXT NOT NULL, 
	session_id TEXT NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	is_merged BOOLEAN NOT NULL, 
	severity VARCHAR(16) NOT NULL, 
	standing VARCHAR(16) NOT NULL, 
	category VARCHAR(16) NOT NULL, 
	words TEXT NOT NULL, 
	finding JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, is_blocking BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (organisation, line, id)
);
INSERT INTO "findings" VALUES('default','/srv/code/repo#main..feature','9bd6073e26','/srv/code/repo','e6777c1d25ef','dismissed',0,'high','verified','correctness','9bd6073e26 the total is wrong cart.py total','{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": null, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}','2027-01-02 09:31:21.094091','2027-01-02 09:31:21.094093',0);
INSERT INTO "findings" VALUES('default','git.example.com/acme/shop#1','9bd6073e26','git.example.com/acme/shop','babf92d5d6cb','open',0,'high','verified','correctness','9bd6073e26 the total is wrong cart.py total','{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": {"first_line": 3, "last_line": 3, "side": "new", "old_path": null, "old_line": null, "takes_the_fix": false}, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}','2027-01-02 09:31:22.615541','2027-01-02 09:31:22.615544',0);
CREATE TABLE journal (
	"key" VARCHAR(64) NOT NULL, 
	value TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "journal" VALUES('15e101bd2cc9d7828848c8312aa6f7352e99ce61388afa34b255509c0c34f698','[{"parts":[{"tool_name":"final_result","args":"{\"summary\": \"It changes how `total` counts.\"}","tool_call_id":"9cda5a39396b43b99918a9c311f5bdb9","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":303,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:20.670221Z","request_timestamp":"2027-01-02T09:31:20.611188Z","duration":"PT0.076105S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:20.687859');
INSERT INTO "journal" VALUES('9f41429c95635d9dba744e239e1c97d149b2cd139556c8e5333ecd2eff4c27cb','[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}","tool_call_id":"dbad5510b84c4f5da812a610d852b32b","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1647,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":78,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:20.704834Z","request_timestamp":"2027-01-02T09:31:20.622115Z","duration":"PT0.083136S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:20.705959');
INSERT INTO "journal" VALUES('064d21df0d4e83b0994d09ed31722c935e65293b530dbe9352274820e3ddfd6e','[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [], \"empty_scan_confidence\": 0.8}","tool_call_id":"692442e710da4abe8a709f3ca357173f","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1515,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:20.710758Z","request_timestamp":"2027-01-02T09:31:20.642688Z","duration":"PT0.068386S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:20.711653');
INSERT INTO "journal" VALUES('5dd461e2c7a31e60901b67da4d795984a034ad0a35a6cdb118bf8895fdfbd98c','[{"parts":[{"tool_name":"final_result","args":"{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}","tool_call_id":"3f0c40f4283948b68d35a567262ac0b4","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1306,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:20.841140Z","request_timestamp":"2027-01-02T09:31:20.827337Z","duration":"PT0.014159S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:20.842234');
INSERT INTO "journal" VALUES('ba8b3a566f1563ba57275660175bc565606882c5843105a3a56b5bafd982ab65','[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}","tool_call_id":"[secret]","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":523,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":17,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:20.927666Z","request_timestamp":"2027-01-02T09:31:20.915946Z","duration":"PT0.012074S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:20.928467');
INSERT INTO "journal" VALUES('44faf3c0eb74e6defa5b5dcc4ac6183efacf02eb159fe778c69730538a062c71','[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}","tool_call_id":"068b5fc73d4f428ca385bdaa9bb8ab13","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":709,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:20.993535Z","request_timestamp":"2027-01-02T09:31:20.981245Z","duration":"PT0.012619S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:20.998352');
INSERT INTO "journal" VALUES('ae9140d09d09ef96f043874fb212381c8b7d6c35bd9e2e60338ec3080de24d9b','[{"parts":[{"tool_name":"final_result","args":"{\"summary\": \"It changes how `total` counts.\"}","tool_call_id":"43a23875d6ca496db9f415f69e6412ab","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":307,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:22.184351Z","request_timestamp":"2027-01-02T09:31:22.134481Z","duration":"PT0.050234S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:22.185134');
INSERT INTO "journal" VALUES('5b14d1be52f3a6d0224973ce6764de096cc799ad365a9d62b9da1ad26ad8ebf7','[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}","tool_call_id":"ce76187844324843bf971a65e99a606a","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1650,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":78,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:22.194197Z","request_timestamp":"2027-01-02T09:31:22.137999Z","duration":"PT0.060732S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:22.199409');
INSERT INTO "journal" VALUES('3d591ea65537295732e54f6986a774d3179100bd3bc2c34f3120b50253de6ae9','[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [], \"empty_scan_confidence\": 0.8}","tool_call_id":"908123bc05ce49ccaf800e7d6e741415","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1518,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:22.228028Z","request_timestamp":"2027-01-02T09:31:22.159856Z","duration":"PT0.068419S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:22.228834');
INSERT INTO "journal" VALUES('6bc914292c23014327223213665037f7e38b3222fa789c78916adca5038916a3','[{"parts":[{"tool_name":"final_result","args":"{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}","tool_call_id":"ec514810569643bfa90ef28000c08e99","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1309,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:22.327021Z","request_timestamp":"2027-01-02T09:31:22.309690Z","duration":"PT0.017655S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:22.327958');
INSERT INTO "journal" VALUES('ef14faf8d070c4ea06a424cc467c415475f640e269c5355ad8ae0b249d68c3a9','[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}","tool_call_id":"[secret]","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":526,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":17,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:22.404937Z","request_timestamp":"2027-01-02T09:31:22.393783Z","duration":"PT0.01145S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:22.405658');
INSERT INTO "journal" VALUES('a97c10303aa4bbb562942daa7f094b98087352cb05390fc62b86b808f4650c8e','[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}","tool_call_id":"f4218f6334d4404a9e7bf1bcad26e8b7","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":713,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:22.464587Z","request_timestamp":"2027-01-02T09:31:22.449533Z","duration":"PT0.015367S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]','2027-01-02 09:31:22.465371');
CREATE TABLE learnings (
	organisation TEXT NOT NULL, 
	id TEXT NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	scope VARCHAR(16) NOT NULL, 
	owner TEXT NOT NULL, 
	text TEXT NOT NULL, 
	about JSON, 
	"by" TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	is_forgotten BOOLEAN NOT NULL, 
	PRIMARY KEY (organisation, id)
);
INSERT INTO "learnings" VALUES('default','7d674022fc37','dismissal','pull-request','/srv/code/repo#main..feature','The last item is a free gift.','{"id": "9bd6073e26", "title": "The total is wrong", "body": "With two items the second is not counted.", "path": "cart.py", "symbol": "total", "quote": "    for item in items[:-1]:", "category": "correctness", "severity": "high", "neighbours": [], "cases": []}','token admin','2027-01-02 09:31:23.254493',0);
INSERT INTO "learnings" VALUES('default','6b901130574a','rule','organisation','','Prices are whole cents.',NULL,'token admin','2027-01-02 09:31:23.328772',0);
CREATE TABLE marks (
	"key" VARCHAR(64) NOT NULL, 
	times INTEGER NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE members (
	id TEXT NOT NULL, 
	organisation TEXT NOT NULL, 
	email TEXT NOT NULL, 
	role VARCHAR(16) NOT NULL, 
	password TEXT, 
	subject TEXT, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "members" VALUES('67ffab9e08f2','default','bo@example.com','reviewer','$argon2id$v=19$m=65536,t=3,p=4$FNtCXm9CX1Qu8wKpDHcYLA$Co7YN8qpYBuS/S3akNv6wvihGNUY8dKAW6J3xWWG6Kc',NULL,'2027-01-02 09:31:23.362424');
INSERT INTO "members" VALUES('445d77ba31c9','other','cy@example.com','admin',NULL,NULL,'2027-01-02 09:31:24.014650');
CREATE TABLE organisations (
	name TEXT NOT NULL, 
	settings JSON NOT NULL, 
	credentials JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "organisations" VALUES('default','{}','{}');
INSERT INTO "organisations" VALUES('other','{"model": "openai:gpt-5", "guidance": "Be brief, caf\u00e9.", "monthly_usd": 50.0}','{"api_key": "gAAAAABrOMPsM5fSz2UzmI6dkwhOpaq5A8QqW395DqWxURJ85CoyA2uFxJ2H3f7KBB8iWEOPJv1OhieS5mFobzaP2iuuQUb4nuFqBNzxOBxVrYEo8mz5k4I=", "gitlab_token": "gAAAAABrOMPsJfSF9xIvU3LP6sL6P6-R9CPV4WsdiemgU1Cjp6PAoLnBjrDsUBufMDNF45xMoMtQlKF5chQW7A3c1mle7qwx4VnnYmoqv4pnaWAFzQjq7Q4="}');
CREATE TABLE repositories (
	id TEXT NOT NULL, 
	organisation TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	url TEXT NOT NULL, 
	webhook_secret TEXT, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "repositories" VALUES('a3957c806028','default','github','acme/shop','https://git.example.com/acme/shop','gAAAAABrOMPp0RQgRvI_l0VBvkqrEHtWOh6IDU9zF3aoeQ6D2f_rc2YW5jNWougRLjZdSEPJNcQTLaIs5AOduyW3jxrdiwktLumWU1p3s3Ey3owwbVpGTNWJjqqXXwFpwK3gek66YRC2-kFlSCCfd0JKOum-1adUEw==','2027-01-02 09:31:21.247697');
CREATE TABLE "sessions" (
	id VARCHAR(32) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	repository TEXT NOT NULL, 
	target TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	verdict VARCHAR(16), 
	finding_count INTEGER, 
	inputs JSON, 
	review JSON, 
	approval_id VARCHAR(32), 
	organisation TEXT DEFAULT 'default' NOT NULL, 
	error TEXT, 
	line TEXT, 
	worker TEXT, 
	mutex TEXT, 
	memory JSON, 
	"order" JSON, 
	finished_at DATETIME, 
	due_at DATETIME, 
	priority INTEGER, 
	deaths INTEGER, 
	step VARCHAR(16), 
	lease VARCHAR(32), course JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('e6777c1d25ef','completed','/srv/code/repo','main..feature','2027-01-02 09:31:19.088117','comment',1,'{"snapshot": {"root": "/srv/code/repo", "label": "main..feature", "base": "ee3284fa82773ead3957640918709a38852c9914", "head": "3a66c405a42d2ffc825ef482044ea1c6a935ce1f", "policy_tree": "ee3284fa82773ead3957640918709a38852c9914", "description": "A commit", "authors": ["test@example.com"], "branch": "main..feature", "checkout": null, "staged": false, "is_audit": false, "untracked": [], "omitted_binaries": [], "omitted_digest": ""}, "policy": {"tier": "auto", "floor": "medium", "block_on": "critical", "block_standing": "verified", "max_comments": 5, "nit_cap": null, "gate": "enforce", "verification": "full", "topology": "code-review", "approvals": "always", "approval_threshold": 0.8, "approval_paths": [], "skip": [], "include": [], "focus": [], "ignore": [], "prove_on": "high", "max_proofs": 5, "require_graph": false, "checks": {}, "rules": [], "sources": {"approvals": ".diffproof.toml:2", "block_on": ".diffproof.toml:3"}, "files": [".diffproof.toml"]}, "repository": "/srv/code/repo", "pull": null, "earlier": null, "learnings": [], "workspace": [], "linked": [], "imported": [], "notes": [], "no_model": false, "fresh": false, "flags": {}, "routing": {"model": "scripted", "models": {}, "base_url": "https://models.example.com/v1"}}','{"id": "e6777c1d25ef", "verdict": "comment", "summary": "1 finding, none blocking.\n\nIt changes how `total` counts.", "diagram": "flowchart LR\n  subgraph g0[\"cart.py\"]\n    n0[\"total\"]\n  end\n  classDef marked stroke-width:3px,font-weight:bold\n  class n0 marked", "target": "main..feature", "pull": null, "mode": "swarm", "topology": "code-review", "tier": "full", "gate": "enforce", "findings": [{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": null, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}], "withheld": [], "coverage": [{"path": "cart.py", "status": "reviewed", "reason": null}], "gaps": [], "notes": ["No tests were run, as there is no sandbox: it is switched off."], "deployment": [], "checks": [], "repair": null, "teams": [{"id": "engineering", "verdict": "conditional-pass", "confidence": 0.85, "reasoning": "1 finding, none blocking."}, {"id": "qa", "verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, {"id": "ops", "verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}], "approval": null, "override": null, "runs": [{"role": "correctness", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": 0.9, "response_sha256": "f8310e65ede6daef109b2838956cc31962262885ec470ed459b0d72ed917995a", "response_excerpt": "{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}", "duration_ms": 197, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1647, "output_tokens": 78, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "security", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.8, "response_sha256": "4bf27f538bfe595b4b724ea9bae2efc6c6fc184c0e55254f25765dcf1adb8921", "response_excerpt": "{\"findings\": [], \"empty_scan_confidence\": 0.8}", "duration_ms": 175, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1515, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "summary", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": null, "response_sha256": "c21370052c20ce64eca8cc9880a368caa3878cbe454f845efd2db7ee534b0e84", "response_excerpt": "{\"summary\": \"It changes how `total` counts.\"}", "duration_ms": 250, "usage": {"requests": 1, "replayed": 0, "input_tokens": 303, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "verifier", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": null, "response_sha256": "0226632a0adb4a3bceced6ab2fc432a4c42f376e46bdfc978edd9cb48c16d200", "response_excerpt": "{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}", "duration_ms": 71, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1306, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "qa-verdict", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "d6b143e30fa449d6528b9c80e98d0119c3a451dc9c55b29ce3d3cd3dd2144817", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}", "duration_ms": 64, "usage": {"requests": 1, "replayed": 0, "input_tokens": 523, "output_tokens": 17, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "deploy-risk-review", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "2338f589e222f0b9ce24e254adc3c3412aaf7d59745ab47c546b8bb355a14c3f", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}", "duration_ms": 52, "usage": {"requests": 1, "replayed": 0, "input_tokens": 709, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}], "usage": {"requests": 6, "replayed": 0, "input_tokens": 6003, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "timings": {"change": 261, "checks": 87, "plan": 11, "context": 16, "specialists": 286, "ground": 14, "merge": 0, "verify": 94, "judge": 3, "ask qa-judge": 71, "ask deploy-reviewer": 54}, "duration_ms": 2086}','7b405f5ab7e4','default',NULL,'/srv/code/repo#main..feature',NULL,NULL,'{"at": "2027-01-02T09:31:21.034524Z", "content": "0cdc4f8d6985bc89502a205ee043b1520809492e22838afab1718f4ba61c79c6", "commit": "", "files": {"cart.py": {"digest": "c5542e5a7028", "reads": {}}}, "findings": [{"finding": {"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": null, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}, "suggestion": null, "is_in_the_change": true, "sites": []}], "spent": {"requests": 6, "replayed": 0, "input_tokens": 6003, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "walkthrough": "It changes how `total` counts.", "decisions": {"qa-judge qa-verdict": {"verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, "deploy-reviewer deploy-risk-review": {"verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}}, "decided_on": "0cdc4f8d6985bc89502a205ee043b1520809492e22838afab1718f4ba61c79c6 4332d958151b"}',NULL,'2027-01-02 09:31:21.091514',NULL,NULL,NULL,NULL,NULL,'{"began_at": "2027-01-02T09:31:18.939783Z", "stations": [{"id": "station-0", "title": "prepare", "steps": [{"label": "change", "kind": "stage", "name": "change"}, {"label": "checks", "kind": "stage", "name": "checks"}, {"label": "plan", "kind": "stage", "name": "plan"}, {"label": "context", "kind": "stage", "name": "context"}], "after": []}, {"id": "station-1", "title": "code-reviewer", "steps": [{"label": "generalist", "kind": "specialist", "name": "generalist"}, {"label": "correctness", "kind": "specialist", "name": "correctness"}, {"label": "second-pass", "kind": "specialist", "name": "second-pass"}, {"label": "rules", "kind": "specialist", "name": "rules"}, {"label": "performance", "kind": "specialist", "name": "performance"}, {"label": "requirements", "kind": "specialist", "name": "requirements"}, {"label": "maintainability", "kind": "specialist", "name": "maintainability"}], "after": ["station-0"]}, {"id": "station-2", "title": "security-reviewer", "steps": [{"label": "security", "kind": "specialist", "name": "security"}], "after": ["station-0"]}, {"id": "station-3", "title": "test-analyst", "steps": [{"label": "testing", "kind": "specialist", "name": "testing"}], "after": ["station-0"]}, {"id": "station-4", "title": "root", "steps": [{"label": "summary", "kind": "role", "name": "summary"}], "after": ["station-0"]}, {"id": "station-5", "title": "sandbox", "steps": [{"label": "tests", "kind": "stage", "name": "tests"}], "after": ["station-0"]}, {"id": "station-6", "title": "engineering-leader", "steps": [{"label": "ground", "kind": "stage", "name": "ground"}, {"label": "merge", "kind": "stage", "name": "merge"}, {"label": "discourse", "kind": "stage", "name": "discourse"}, {"label": "verify", "kind": "stage", "name": "verify"}, {"label": "recall", "kind": "stage", "name": "recall"}, {"label": "judge", "kind": "stage", "name": "judge"}, {"label": "prove", "kind": "stage", "name": "prove"}, {"label": "fix", "kind": "stage", "name": "fix"}], "after": ["station-1", "station-2", "station-3", "station-4", "station-5"]}, {"id": "station-7", "title": "qa-judge", "steps": [{"label": "qa-verdict", "kind": "stage", "name": "ask qa-judge"}], "after": ["station-6"]}, {"id": "station-8", "title": "deploy-reviewer", "steps": [{"label": "deploy-risk-review", "kind": "stage", "name": "ask deploy-reviewer"}], "after": ["station-7"]}, {"id": "station-9", "title": "conclude", "steps": [{"label": "gate", "kind": "stage", "name": "gate"}], "after": ["station-8"]}], "spans": []}');
INSERT INTO "sessions" VALUES('babf92d5d6cb','completed','https://git.example.com/acme/shop','https://git.example.com/acme/shop/pull/1','2027-01-02 09:31:21.276543','comment',1,'{"snapshot": {"root": "/srv/code/state/snapshots/babf92d5d6cb-f51048/clone", "label": "https://git.example.com/acme/shop/pull/1", "base": "ee3284fa82773ead3957640918709a38852c9914", "head": "3a66c405a42d2ffc825ef482044ea1c6a935ce1f", "policy_tree": "ee3284fa82773ead3957640918709a38852c9914", "description": "A change\n\nA commit", "authors": ["test@example.com"], "branch": "", "checkout": "", "staged": false, "is_audit": false, "untracked": [], "omitted_binaries": [], "omitted_digest": ""}, "policy": {"tier": "auto", "floor": "medium", "block_on": "critical", "block_standing": "verified", "max_comments": 5, "nit_cap": null, "gate": "enforce", "verification": "full", "topology": "code-review", "approvals": "always", "approval_threshold": 0.8, "approval_paths": [], "skip": [], "include": [], "focus": [], "ignore": [], "prove_on": "high", "max_proofs": 5, "require_graph": false, "checks": {}, "rules": [], "sources": {"approvals": ".diffproof.toml:2", "block_on": ".diffproof.toml:3"}, "files": [".diffproof.toml"]}, "repository": "git.example.com/acme/shop", "pull": {"url": "https://git.example.com/acme/shop/pull/1", "repository": "https://git.example.com/acme/shop", "number": 1, "commit": "ab34881c8d35534244112e8435fac9d487b5326f", "base_commit": "462dd980639ac9a65abb5ba2f16d8eb2c216d4bc", "base_branch": "main"}, "earlier": null, "learnings": [], "workspace": [], "linked": [], "imported": [], "notes": [], "no_model": false, "fresh": false, "flags": {}, "routing": {"model": "scripted", "models": {}, "base_url": "https://models.example.com/v1"}}','{"id": "babf92d5d6cb", "verdict": "comment", "summary": "1 finding, none blocking.\n\nIt changes how `total` counts.", "diagram": "flowchart LR\n  subgraph g0[\"cart.py\"]\n    n0[\"total\"]\n  end\n  classDef marked stroke-width:3px,font-weight:bold\n  class n0 marked", "target": "https://git.example.com/acme/shop/pull/1", "pull": {"url": "https://git.example.com/acme/shop/pull/1", "repository": "https://git.example.com/acme/shop", "number": 1, "commit": "ab34881c8d35534244112e8435fac9d487b5326f", "base_commit": "462dd980639ac9a65abb5ba2f16d8eb2c216d4bc", "base_branch": "main"}, "mode": "swarm", "topology": "code-review", "tier": "full", "gate": "enforce", "findings": [{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": {"first_line": 3, "last_line": 3, "side": "new", "old_path": null, "old_line": null, "takes_the_fix": false}, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}], "withheld": [], "coverage": [{"path": "cart.py", "status": "reviewed", "reason": null}], "gaps": [], "notes": ["A model has no known price, so only the token limit binds its calls.", "No tests were run, as there is no sandbox: it is switched off."], "deployment": [], "checks": [], "repair": null, "teams": [{"id": "engineering", "verdict": "conditional-pass", "confidence": 0.85, "reasoning": "1 finding, none blocking."}, {"id": "qa", "verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, {"id": "ops", "verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}], "approval": null, "override": null, "runs": [{"role": "correctness", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": 0.9, "response_sha256": "f8310e65ede6daef109b2838956cc31962262885ec470ed459b0d72ed917995a", "response_excerpt": "{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}", "duration_ms": 178, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1650, "output_tokens": 78, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "security", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.8, "response_sha256": "4bf27f538bfe595b4b724ea9bae2efc6c6fc184c0e55254f25765dcf1adb8921", "response_excerpt": "{\"findings\": [], \"empty_scan_confidence\": 0.8}", "duration_ms": 185, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1518, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "summary", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": null, "response_sha256": "c21370052c20ce64eca8cc9880a368caa3878cbe454f845efd2db7ee534b0e84", "response_excerpt": "{\"summary\": \"It changes how `total` counts.\"}", "duration_ms": 167, "usage": {"requests": 1, "replayed": 0, "input_tokens": 307, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "verifier", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": null, "response_sha256": "0226632a0adb4a3bceced6ab2fc432a4c42f376e46bdfc978edd9cb48c16d200", "response_excerpt": "{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}", "duration_ms": 60, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1309, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "qa-verdict", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "d6b143e30fa449d6528b9c80e98d0119c3a451dc9c55b29ce3d3cd3dd2144817", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}", "duration_ms": 42, "usage": {"requests": 1, "replayed": 0, "input_tokens": 526, "output_tokens": 17, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "deploy-risk-review", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "2338f589e222f0b9ce24e254adc3c3412aaf7d59745ab47c546b8bb355a14c3f", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}", "duration_ms": 70, "usage": {"requests": 1, "replayed": 0, "input_tokens": 713, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}], "usage": {"requests": 6, "replayed": 0, "input_tokens": 6023, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "timings": {"change": 456, "checks": 87, "plan": 7, "context": 12, "specialists": 195, "ground": 8, "merge": 0, "verify": 61, "judge": 8, "ask qa-judge": 43, "ask deploy-reviewer": 78}, "duration_ms": 1052}','3210c673328c','default',NULL,'git.example.com/acme/shop#1',NULL,NULL,'{"at": "2027-01-02T09:31:22.540731Z", "content": "556642c828d3403317ac1227c590d699eaeb45bb810d5461a81e05925de574ee", "commit": "ab34881c8d35534244112e8435fac9d487b5326f", "files": {"cart.py": {"digest": "c5542e5a7028", "reads": {}}}, "findings": [{"finding": {"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": {"first_line": 3, "last_line": 3, "side": "new", "old_path": null, "old_line": null, "takes_the_fix": false}, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}, "suggestion": null, "is_in_the_change": true, "sites": []}], "spent": {"requests": 6, "replayed": 0, "input_tokens": 6023, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "walkthrough": "It changes how `total` counts.", "decisions": {"qa-judge qa-verdict": {"verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, "deploy-reviewer deploy-risk-review": {"verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}}, "decided_on": "556642c828d3403317ac1227c590d699eaeb45bb810d5461a81e05925de574ee 4332d958151b"}','{"kind": "pull", "repository": "https://git.example.com/acme/shop", "is_local": false, "base": "", "head": "", "commits": null, "number": 1, "paths": [], "tier": null, "topology": null, "no_model": false, "fresh": false, "publish": true, "by": "token admin", "follows": null}','2027-01-02 09:31:23.212077','2027-01-02 09:31:43.195390',0,0,'publish',NULL,'{"began_at": "2027-01-02T09:31:21.486646Z", "stations": [{"id": "station-0", "title": "prepare", "steps": [{"label": "change", "kind": "stage", "name": "change"}, {"label": "checks", "kind": "stage", "name": "checks"}, {"label": "plan", "kind": "stage", "name": "plan"}, {"label": "context", "kind": "stage", "name": "context"}], "after": []}, {"id": "station-1", "title": "code-reviewer", "steps": [{"label": "generalist", "kind": "specialist", "name": "generalist"}, {"label": "correctness", "kind": "specialist", "name": "correctness"}, {"label": "second-pass", "kind": "specialist", "name": "second-pass"}, {"label": "rules", "kind": "specialist", "name": "rules"}, {"label": "performance", "kind": "specialist", "name": "performance"}, {"label": "requirements", "kind": "specialist", "name": "requirements"}, {"label": "maintainability", "kind": "specialist", "name": "maintainability"}], "after": ["station-0"]}, {"id": "station-2", "title": "security-reviewer", "steps": [{"label": "security", "kind": "specialist", "name": "security"}], "after": ["station-0"]}, {"id": "station-3", "title": "test-analyst", "steps": [{"label": "testing", "kind": "specialist", "name": "testing"}], "after": ["station-0"]}, {"id": "station-4", "title": "root", "steps": [{"label": "summary", "kind": "role", "name": "summary"}], "after": ["station-0"]}, {"id": "station-5", "title": "sandbox", "steps": [{"label": "tests", "kind": "stage", "name": "tests"}], "after": ["station-0"]}, {"id": "station-6", "title": "engineering-leader", "steps": [{"label": "ground", "kind": "stage", "name": "ground"}, {"label": "merge", "kind": "stage", "name": "merge"}, {"label": "discourse", "kind": "stage", "name": "discourse"}, {"label": "verify", "kind": "stage", "name": "verify"}, {"label": "recall", "kind": "stage", "name": "recall"}, {"label": "judge", "kind": "stage", "name": "judge"}, {"label": "prove", "kind": "stage", "name": "prove"}, {"label": "fix", "kind": "stage", "name": "fix"}], "after": ["station-1", "station-2", "station-3", "station-4", "station-5"]}, {"id": "station-7", "title": "qa-judge", "steps": [{"label": "qa-verdict", "kind": "stage", "name": "ask qa-judge"}], "after": ["station-6"]}, {"id": "station-8", "title": "deploy-reviewer", "steps": [{"label": "deploy-risk-review", "kind": "stage", "name": "ask deploy-reviewer"}], "after": ["station-7"]}, {"id": "station-9", "title": "conclude", "steps": [{"label": "gate", "kind": "stage", "name": "gate"}], "after": ["station-8"]}], "spans": []}');
INSERT INTO "sessions" VALUES('e32dcdbafbbb','queued','/srv/code/repo','main..feature','2027-01-02 09:31:24.304127',NULL,NULL,NULL,NULL,NULL,'default',NULL,'',NULL,NULL,NULL,'{"kind": "gate", "repository": "/srv/code/repo", "is_local": true, "base": "main", "head": "feature", "commits": ["462dd980639ac9a65abb5ba2f16d8eb2c216d4bc", "ab34881c8d35534244112e8435fac9d487b5326f"], "number": null, "paths": [], "tier": null, "topology": null, "no_model": false, "fresh": false, "publish": false, "by": "token admin", "follows": null}',NULL,'2027-01-02 09:31:24.304065',0,0,'review',NULL,NULL);
CREATE TABLE spans (
	session_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	name TEXT NOT NULL, 
	unit TEXT NOT NULL, 
	start_ms BIGINT NOT NULL, 
	end_ms BIGINT, 
	outcome VARCHAR(16), 
	detail TEXT NOT NULL, 
	PRIMARY KEY (session_id, number)
);
INSERT INTO "spans" VALUES('e6777c1d25ef',0,'stage','change','',0,261,'done','1 file');
INSERT INTO "spans" VALUES('e6777c1d25ef',1,'stage','checks','',1391,1479,'done','0 findings');
INSERT INTO "spans" VALUES('e6777c1d25ef',2,'stage','plan','',1480,1491,'done','1 unit, full tier');
INSERT INTO "spans" VALUES('e6777c1d25ef',3,'stage','context','',1492,1509,'done','0 excerpts');
INSERT INTO "spans" VALUES('e6777c1d25ef',4,'stage','specialists','',1515,1801,'done','');
INSERT INTO "spans" VALUES('e6777c1d25ef',5,'run','summary','change',1549,1797,'done','');
INSERT INTO "spans" VALUES('e6777c1d25ef',6,'run','correctness','unit-1',1604,1801,'done','');
INSERT INTO "spans" VALUES('e6777c1d25ef',7,'run','security','unit-1',1626,1801,'done','');
INSERT INTO "spans" VALUES('e6777c1d25ef',8,'stage','ground','',1810,1824,'done','1 of 1 claim');
INSERT INTO "spans" VALUES('e6777c1d25ef',9,'stage','merge','',1825,1825,'done','1 distinct');
INSERT INTO "spans" VALUES('e6777c1d25ef',10,'stage','verify','',1826,1920,'done','1 kept');
INSERT INTO "spans" VALUES('e6777c1d25ef',11,'run','verifier','unit-1',1848,1920,'done','');
INSERT INTO "spans" VALUES('e6777c1d25ef',12,'stage','judge','',1924,1927,'done','1 to show');
INSERT INTO "spans" VALUES('e6777c1d25ef',13,'stage','ask qa-judge','',1937,2008,'done','pass');
INSERT INTO "spans" VALUES('e6777c1d25ef',14,'run','qa-verdict','change',1944,2008,'done','');
INSERT INTO "spans" VALUES('e6777c1d25ef',15,'stage','ask deploy-reviewer','',2018,2072,'done','safe-to-deploy');
INSERT INTO "spans" VALUES('e6777c1d25ef',16,'run','deploy-risk-review','change',2019,2072,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',0,'stage','change','',0,456,'done','1 file');
INSERT INTO "spans" VALUES('babf92d5d6cb',1,'stage','checks','',481,568,'done','0 findings');
INSERT INTO "spans" VALUES('babf92d5d6cb',2,'stage','plan','',572,579,'done','1 unit, full tier');
INSERT INTO "spans" VALUES('babf92d5d6cb',3,'stage','context','',580,592,'done','0 excerpts');
INSERT INTO "spans" VALUES('babf92d5d6cb',4,'stage','specialists','',593,788,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',5,'run','summary','change',594,774,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',6,'run','correctness','unit-1',595,773,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',7,'run','security','unit-1',603,788,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',8,'stage','ground','',792,800,'done','1 of 1 claim');
INSERT INTO "spans" VALUES('babf92d5d6cb',9,'stage','merge','',800,800,'done','1 distinct');
INSERT INTO "spans" VALUES('babf92d5d6cb',10,'stage','verify','',801,861,'done','1 kept');
INSERT INTO "spans" VALUES('babf92d5d6cb',11,'run','verifier','unit-1',801,861,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',12,'stage','judge','',862,870,'done','1 to show');
INSERT INTO "spans" VALUES('babf92d5d6cb',13,'stage','ask qa-judge','',892,935,'done','pass');
INSERT INTO "spans" VALUES('babf92d5d6cb',14,'run','qa-verdict','change',893,935,'done','');
INSERT INTO "spans" VALUES('babf92d5d6cb',15,'stage','ask deploy-reviewer','',944,1022,'done','safe-to-deploy');
INSERT INTO "spans" VALUES('babf92d5d6cb',16,'run','deploy-risk-review','change',952,1022,'done','');
CREATE TABLE spending (
	id INTEGER NOT NULL, 
	organisation TEXT NOT NULL, 
	line TEXT NOT NULL, 
	tokens BIGINT NOT NULL, 
	dollars FLOAT NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "spending" VALUES(1,'default','git.example.com/acme/shop#1',3575,0.0,'2027-01-02 09:31:22.254562');
INSERT INTO "spending" VALUES(2,'default','git.example.com/acme/shop#1',2603,0.0,'2027-01-02 09:31:22.786555');
CREATE TABLE tallies (
	organisation TEXT NOT NULL, 
	day DATE NOT NULL, 
	measure VARCHAR(16) NOT NULL, 
	subject TEXT NOT NULL, 
	amount DOUBLE NOT NULL, 
	PRIMARY KEY (organisation, day, measure, subject)
);
INSERT INTO "tallies" VALUES('default','2027-01-02','spent','tokens',12336.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','ask deploy-reviewer',132.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','ask qa-judge',114.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','change',717.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','checks',174.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','context',28.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','ground',22.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','judge',11.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','plan',18.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','specialists',481.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-ms','verify',155.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','ask deploy-reviewer',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','ask qa-judge',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','change',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','checks',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','context',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','ground',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','judge',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','merge',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','plan',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','specialists',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','stage-runs','verify',2.0);
INSERT INTO "tallies" VALUES('default','2027-01-02','shown','high verified',2.0);
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	organisation TEXT NOT NULL, 
	hash VARCHAR(64) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	name TEXT NOT NULL, 
	role VARCHAR(16) NOT NULL, 
	member_id TEXT, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "tokens" VALUES('5084b926df9c','default','3ab3c894fc9bd7140a2377c79faf9a1dbb12049b2cc50ba0c98941d16845f3dd','api','admin','admin',NULL,'2027-01-02 09:31:21.187831',NULL);
INSERT INTO "tokens" VALUES('552d51fb0067','default','64f5e9c5f8a974430c489066ca5bcd09e8cd5eb9377f8f3b9aa1fe6440a60926','browser','bo@example.com','reviewer','67ffab9e08f2','2027-01-02 09:31:23.962395','2027-01-16 09:31:23.962389');
INSERT INTO "tokens" VALUES('bd35d5c0f48f','other','e606cd19689f789ff916870f28ba1b84c14d8f65137aa237cdf83a00df56f4b8','api','admin','admin',NULL,'2027-01-02 09:31:23.982352',NULL);
INSERT INTO "tokens" VALUES('46de60e353e5','other','a8bdcd554d5cf20487a16af36f14bce5c74c497d7d42db401029fc4cdbd464b8','invitation','cy@example.com','admin','445d77ba31c9','2027-01-02 09:31:24.033035','2027-01-09 09:31:24.033028');
CREATE TABLE trail (
	id INTEGER NOT NULL, 
	organisation TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	who TEXT NOT NULL, 
	action TEXT NOT NULL, 
	detail JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "trail" VALUES(1,'default','2027-01-02 09:31:21.194521','the command line','token issued','{"id": "5084b926df9c", "name": "admin", "role": "admin"}');
INSERT INTO "trail" VALUES(2,'default','2027-01-02 09:31:21.254632','token admin','repository added','{"url": "https://git.example.com/acme/shop"}');
INSERT INTO "trail" VALUES(3,'default','2027-01-02 09:31:23.048317','token admin','approval approved','{"id": "3210c673328c", "note": "The rollout is staged."}');
INSERT INTO "trail" VALUES(4,'default','2027-01-02 09:31:23.282357','token admin','finding dismissed','{"id": "9bd6073e26", "reason": "The last item is a free gift."}');
INSERT INTO "trail" VALUES(5,'default','2027-01-02 09:31:23.338474','token admin','rule added','{"id": "6b901130574a", "text": "Prices are whole cents."}');
INSERT INTO "trail" VALUES(6,'default','2027-01-02 09:31:23.369008','token admin','member added','{"email": "bo@example.com", "role": "reviewer"}');
INSERT INTO "trail" VALUES(7,'default','2027-01-02 09:31:23.955109','bo@example.com','password set','{}');
INSERT INTO "trail" VALUES(8,'other','2027-01-02 09:31:23.984200','the command line','token issued','{"id": "bd35d5c0f48f", "name": "admin", "role": "admin"}');
INSERT INTO "trail" VALUES(9,'other','2027-01-02 09:31:24.022446','token admin','member added','{"email": "cy@example.com", "role": "admin"}');
INSERT INTO "trail" VALUES(10,'other','2027-01-02 09:31:24.056885','token admin','settings changed','{"model": "openai:gpt-5", "guidance": "Be brief, caf\u00e9.", "monthly_usd": 50.0, "credentials": ["api_key", "gitlab_token"]}');
CREATE TABLE workers (
	name TEXT NOT NULL, 
	slots INTEGER NOT NULL, 
	busy INTEGER NOT NULL, 
	seen_at DATETIME NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX ix_journal_created_at ON journal (created_at);
CREATE INDEX ix_sessions_created_at ON sessions (created_at);
CREATE INDEX ix_sessions_status ON sessions (status);
CREATE INDEX ix_sessions_line ON sessions (line);
CREATE INDEX ix_sessions_lease ON sessions (lease);
CREATE UNIQUE INDEX ix_sessions_mutex ON sessions (mutex);
CREATE INDEX ix_sessions_newest ON sessions (organisation, created_at);
CREATE INDEX ix_findings_id ON findings (id);
CREATE INDEX ix_findings_session_id ON findings (session_id);
CREATE INDEX ix_findings_newest ON findings (organisation, updated_at, id);
CREATE INDEX ix_learnings_owner ON learnings (owner);
CREATE INDEX ix_events_session_id ON events (session_id);
CREATE INDEX ix_spending_line ON spending (line);
CREATE INDEX ix_spending_newest ON spending (organisation, at);
CREATE INDEX ix_trail_newest ON trail (organisation, id);
CREATE UNIQUE INDEX ix_repositories_once ON repositories (organisation, url);
CREATE INDEX ix_repositories_name ON repositories (name);
CREATE UNIQUE INDEX ix_members_once ON members (organisation, email);
CREATE INDEX ix_members_email ON members (email);
CREATE UNIQUE INDEX ix_tokens_hash ON tokens (hash);
CREATE INDEX ix_marks_expires_at ON marks (expires_at);
CREATE INDEX ix_sessions_by_status ON sessions (organisation, status, created_at);
CREATE INDEX ix_sessions_by_repository ON sessions (organisation, repository, created_at);
CREATE INDEX ix_approvals_by_status ON approvals (organisation, status, created_at);
CREATE INDEX ix_sessions_everyones ON sessions (status, created_at);
CREATE INDEX ix_approvals_newest ON approvals (organisation, created_at);
CREATE INDEX ix_learnings_newest ON learnings (organisation, created_at);
CREATE INDEX ix_findings_waiting ON findings (organisation, state, is_blocking, is_merged, updated_at, id);
CREATE INDEX ix_findings_by_state ON findings (organisation, state, updated_at, id);
CREATE INDEX ix_findings_by_severity ON findings (organisation, severity, updated_at, id);
CREATE INDEX ix_findings_by_standing ON findings (organisation, standing, updated_at, id);
CREATE INDEX ix_findings_by_category ON findings (organisation, category, updated_at, id);
CREATE INDEX ix_findings_by_repository ON findings (organisation, repository, updated_at, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',55);
COMMIT;
