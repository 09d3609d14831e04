-- A dump of a store that commit 5475a86 wrote on PostgreSQL, with a scripted model and invented data.
-- Only its folders and hosts were renamed afterwards. Never edit it or write it with newer code.
CREATE TYPE public.pgqueuer_status AS ENUM (
    'queued',
    'picked',
    'successful',
    'exception',
    'canceled',
    'deleted',
    'failed'
);
CREATE FUNCTION public.fn_pgqueuer_changed() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    to_emit BOOLEAN := false;  -- Flag to decide whether to emit a notification
BEGIN
    -- Check operation type and set the emit flag accordingly
    IF TG_OP = 'UPDATE' AND OLD IS DISTINCT FROM NEW THEN
        to_emit := true;
    ELSIF TG_OP = 'DELETE' THEN
        to_emit := true;
    ELSIF TG_OP = 'INSERT' THEN
        to_emit := true;
    ELSIF TG_OP = 'TRUNCATE' THEN
        to_emit := true;
    END IF;
    -- Perform notification if the emit flag is set
    IF to_emit THEN
        PERFORM pg_notify(
            'ch_pgqueuer',
            json_build_object(
                'channel', 'ch_pgqueuer',
                'operation', lower(TG_OP),
                'sent_at', NOW(),
                'table', TG_TABLE_NAME,
                'type', 'table_changed_event'
            )::text
        );
    END IF;
    -- Return appropriate value based on the operation
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        RETURN NEW;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    ELSE
        RETURN NULL; -- For TRUNCATE and other non-row-specific contexts
    END IF;
END;
$$;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.approvals (
    id character varying(32) NOT NULL,
    content character varying(64) NOT NULL,
    status character varying(16) NOT NULL,
    reason text NOT NULL,
    session_id character varying(32) NOT NULL,
    repository text NOT NULL,
    target text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    decided_by text,
    decided_at timestamp with time zone,
    note text,
    organisation text DEFAULT 'default'::text NOT NULL
);
CREATE TABLE public.diffs (
    session_id text NOT NULL,
    number integer NOT NULL,
    organisation text NOT NULL,
    path text NOT NULL,
    old_path text NOT NULL,
    status character varying(16) NOT NULL,
    added integer NOT NULL,
    removed integer NOT NULL,
    line_count integer NOT NULL,
    is_cut boolean NOT NULL,
    lines json NOT NULL
);
CREATE TABLE public.events (
    id bigint NOT NULL,
    session_id text NOT NULL,
    type character varying(32) NOT NULL,
    data json NOT NULL,
    at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.events_id_seq OWNED BY public.events.id;
CREATE TABLE public.findings (
    organisation text NOT NULL,
    line text NOT NULL,
    id text NOT NULL,
    repository text NOT NULL,
    session_id text NOT NULL,
    state character varying(16) NOT NULL,
    is_merged boolean NOT NULL,
    severity character varying(16) NOT NULL,
    standing character varying(16) NOT NULL,
    category character varying(16) NOT NULL,
    words text NOT NULL,
    finding json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    is_blocking boolean DEFAULT false NOT NULL
);
CREATE TABLE public.journal (
    key character varying(64) NOT NULL,
    value text NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.learnings (
    organisation text NOT NULL,
    id text NOT NULL,
    kind character varying(16) NOT NULL,
    scope character varying(16) NOT NULL,
    owner text NOT NULL,
    text text NOT NULL,
    about json,
    by text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    is_forgotten boolean NOT NULL
);
CREATE TABLE public.marks (
    key character varying(64) NOT NULL,
    times integer NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.members (
    id text NOT NULL,
    organisation text NOT NULL,
    email text NOT NULL,
    role character varying(16) NOT NULL,
    password text,
    subject text,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.organisations (
    name text NOT NULL,
    settings json NOT NULL,
    credentials json NOT NULL
);
CREATE TABLE public.pgqueuer (
    id bigint NOT NULL,
    priority integer NOT NULL,
    queue_manager_id uuid,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    execute_after timestamp with time zone DEFAULT now() NOT NULL,
    status public.pgqueuer_status NOT NULL,
    entrypoint text NOT NULL,
    dedupe_key text,
    payload bytea,
    headers jsonb,
    attempts integer DEFAULT 0 NOT NULL,
    slot bigint
);
CREATE SEQUENCE public.pgqueuer_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.pgqueuer_id_seq OWNED BY public.pgqueuer.id;
CREATE TABLE public.pgqueuer_log (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    job_id bigint NOT NULL,
    status public.pgqueuer_status NOT NULL,
    priority integer NOT NULL,
    entrypoint text NOT NULL,
    traceback jsonb,
    aggregated boolean DEFAULT false
);
ALTER TABLE public.pgqueuer_log ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.pgqueuer_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pgqueuer_schedules (
    id bigint NOT NULL,
    expression text NOT NULL,
    entrypoint text NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    next_run timestamp with time zone DEFAULT now() NOT NULL,
    last_run timestamp with time zone,
    status public.pgqueuer_status DEFAULT 'queued'::public.pgqueuer_status
);
CREATE SEQUENCE public.pgqueuer_schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.pgqueuer_schedules_id_seq OWNED BY public.pgqueuer_schedules.id;
CREATE TABLE public.pgqueuer_statistics (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT date_trunc('sec'::text, now()) NOT NULL,
    count bigint NOT NULL,
    priority integer NOT NULL,
    status public.pgqueuer_status NOT NULL,
    entrypoint text NOT NULL
);
CREATE SEQUENCE public.pgqueuer_statistics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.pgqueuer_statistics_id_seq OWNED BY public.pgqueuer_statistics.id;
CREATE TABLE public.repositories (
    id text NOT NULL,
    organisation text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    webhook_secret text,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.sessions (
    id character varying(32) NOT NULL,
    status character varying(16) NOT NULL,
    repository text NOT NULL,
    target text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    verdict character varying(16),
    finding_count integer,
    inputs json,
    review json,
    approval_id character varying(32),
    organisation text DEFAULT 'default'::text NOT NULL,
    error text,
    line text,
    worker text,
    mutex text,
    memory json,
    "order" json,
    finished_at timestamp with time zone,
    due_at timestamp with time zone,
    priority integer,
    deaths integer,
    step character varying(16),
    lease character varying(32),
    course json
);
CREATE TABLE public.spans (
    session_id text NOT NULL,
    number integer NOT NULL,
    kind character varying(16) NOT NULL,
    name text NOT NULL,
    unit text NOT NULL,
    start_ms bigint NOT NULL,
    end_ms bigint,
    outcome character varying(16),
    detail text NOT NULL
);
CREATE TABLE public.spending (
    id bigint NOT NULL,
    organisation text NOT NULL,
    line text NOT NULL,
    tokens bigint NOT NULL,
    dollars double precision NOT NULL,
    at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.spending_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.spending_id_seq OWNED BY public.spending.id;
CREATE TABLE public.tallies (
    organisation text NOT NULL,
    day date NOT NULL,
    measure character varying(16) NOT NULL,
    subject text NOT NULL,
    amount double precision NOT NULL
);
CREATE TABLE public.tokens (
    id text NOT NULL,
    organisation text NOT NULL,
    hash character varying(64) NOT NULL,
    kind character varying(16) NOT NULL,
    name text NOT NULL,
    role character varying(16) NOT NULL,
    member_id text,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone
);
CREATE TABLE public.trail (
    id bigint NOT NULL,
    organisation text NOT NULL,
    at timestamp with time zone NOT NULL,
    who text NOT NULL,
    action text NOT NULL,
    detail json NOT NULL
);
CREATE SEQUENCE public.trail_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.trail_id_seq OWNED BY public.trail.id;
CREATE TABLE public.workers (
    name text NOT NULL,
    slots integer NOT NULL,
    busy integer NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.events ALTER COLUMN id SET DEFAULT nextval('public.events_id_seq'::regclass);
ALTER TABLE ONLY public.pgqueuer ALTER COLUMN id SET DEFAULT nextval('public.pgqueuer_id_seq'::regclass);
ALTER TABLE ONLY public.pgqueuer_schedules ALTER COLUMN id SET DEFAULT nextval('public.pgqueuer_schedules_id_seq'::regclass);
ALTER TABLE ONLY public.pgqueuer_statistics ALTER COLUMN id SET DEFAULT nextval('public.pgqueuer_statistics_id_seq'::regclass);
ALTER TABLE ONLY public.spending ALTER COLUMN id SET DEFAULT nextval('public.spending_id_seq'::regclass);
ALTER TABLE ONLY public.trail ALTER COLUMN id SET DEFAULT nextval('public.trail_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0004');
INSERT INTO public.approvals VALUES ('47f30c1c496f', '0a4aa52722639e91b1347effd9ce121ecc919fd40b855e4bf8a1888ab1c28206', 'pending', 'The policy asks for a person on every change.', '42680d478a5a', '/srv/code/repo', 'main..feature', '2027-01-02 09:31:29.126087+00', NULL, NULL, NULL, 'default');
INSERT INTO public.approvals VALUES ('40ec44699786', 'a12867b38d6a877b8a8db7106b7acc095b5315aea3915eb2ee46c9ea0cad7246', 'approved', 'The policy asks for a person on every change.', 'a6ff7298d11f', 'https://git.example.com/acme/shop', 'https://git.example.com/acme/shop/pull/1', '2027-01-02 09:31:31.062578+00', 'token admin', '2027-01-02 09:31:31.656754+00', 'The rollout is staged.', 'default');
INSERT INTO public.diffs VALUES ('42680d478a5a', 0, 'default', 'cart.py', 'cart.py', 'modified', 1, 1, 10, false, '[[" ", 1, 1, "def total(items):", "total"], [" ", 2, 2, "    result = 0", null], ["-", 3, null, "    for item in items:", null], ["+", null, 3, "    for item in items[:-1]:", null], [" ", 4, 4, "        result += item.price", null], [" ", 5, 5, "    return result", null], [" ", 6, 6, "", null], [" ", 7, 7, "", null], [" ", 8, 8, "def describe(items):", null], [" ", 9, 9, "    return \", \".join(item.name for item in items)", null]]');
INSERT INTO public.diffs VALUES ('a6ff7298d11f', 0, 'default', 'cart.py', 'cart.py', 'modified', 1, 1, 10, false, '[[" ", 1, 1, "def total(items):", "total"], [" ", 2, 2, "    result = 0", null], ["-", 3, null, "    for item in items:", null], ["+", null, 3, "    for item in items[:-1]:", null], [" ", 4, 4, "        result += item.price", null], [" ", 5, 5, "    return result", null], [" ", 6, 6, "", null], [" ", 7, 7, "", null], [" ", 8, 8, "def describe(items):", null], [" ", 9, 9, "    return \", \".join(item.name for item in items)", null]]');
INSERT INTO public.events VALUES (1, 'a6ff7298d11f', 'status', '{"status": "queued"}', '2027-01-02 09:31:29.451634+00');
INSERT INTO public.events VALUES (2, 'a6ff7298d11f', 'status', '{"status": "running"}', '2027-01-02 09:31:29.606396+00');
INSERT INTO public.events VALUES (3, 'a6ff7298d11f', 'stage-started', '{"stage": "change"}', '2027-01-02 09:31:29.738553+00');
INSERT INTO public.events VALUES (4, 'a6ff7298d11f', 'stage-finished', '{"stage": "change", "milliseconds": 507, "detail": "1 file"}', '2027-01-02 09:31:30.245572+00');
INSERT INTO public.events VALUES (5, 'a6ff7298d11f', 'session-started', '{"session_id": "a6ff7298d11f", "target": "https://git.example.com/acme/shop/pull/1"}', '2027-01-02 09:31:30.262601+00');
INSERT INTO public.events VALUES (6, 'a6ff7298d11f', 'stage-started', '{"stage": "checks"}', '2027-01-02 09:31:30.271778+00');
INSERT INTO public.events VALUES (7, 'a6ff7298d11f', 'stage-finished', '{"stage": "checks", "milliseconds": 72, "detail": "0 findings"}', '2027-01-02 09:31:30.34386+00');
INSERT INTO public.events VALUES (8, 'a6ff7298d11f', 'stage-started', '{"stage": "plan"}', '2027-01-02 09:31:30.344425+00');
INSERT INTO public.events VALUES (9, 'a6ff7298d11f', 'stage-finished', '{"stage": "plan", "milliseconds": 18, "detail": "1 unit, full tier"}', '2027-01-02 09:31:30.362721+00');
INSERT INTO public.events VALUES (10, 'a6ff7298d11f', 'stage-started', '{"stage": "context"}', '2027-01-02 09:31:30.363401+00');
INSERT INTO public.events VALUES (11, 'a6ff7298d11f', 'stage-finished', '{"stage": "context", "milliseconds": 16, "detail": "0 excerpts"}', '2027-01-02 09:31:30.37909+00');
INSERT INTO public.events VALUES (12, 'a6ff7298d11f', 'stage-started', '{"stage": "specialists"}', '2027-01-02 09:31:30.379465+00');
INSERT INTO public.events VALUES (13, 'a6ff7298d11f', 'stage-progressed', '{"stage": "specialists", "done": 0, "total": 2}', '2027-01-02 09:31:30.379485+00');
INSERT INTO public.events VALUES (14, 'a6ff7298d11f', 'run-started', '{"role": "summary", "unit": "change"}', '2027-01-02 09:31:30.394479+00');
INSERT INTO public.events VALUES (15, 'a6ff7298d11f', 'unit-started', '{"unit": "unit-1"}', '2027-01-02 09:31:30.395246+00');
INSERT INTO public.events VALUES (16, 'a6ff7298d11f', 'run-started', '{"role": "correctness", "unit": "unit-1"}', '2027-01-02 09:31:30.4031+00');
INSERT INTO public.events VALUES (17, 'a6ff7298d11f', 'run-started', '{"role": "security", "unit": "unit-1"}', '2027-01-02 09:31:30.410701+00');
INSERT INTO public.events VALUES (18, 'a6ff7298d11f', 'model-called', '{"role": "summary", "unit": "change", "model": "scripted", "milliseconds": 113, "input_tokens": 307, "output_tokens": 11, "cost_usd": 0, "replayed": false, "failed": false}', '2027-01-02 09:31:30.569157+00');
INSERT INTO public.events VALUES (19, 'a6ff7298d11f', 'model-called', '{"role": "security", "unit": "unit-1", "model": "scripted", "milliseconds": 93, "input_tokens": 1518, "output_tokens": 11, "cost_usd": 0, "replayed": false, "failed": false}', '2027-01-02 09:31:30.586822+00');
INSERT INTO public.events VALUES (20, 'a6ff7298d11f', 'model-called', '{"role": "correctness", "unit": "unit-1", "model": "scripted", "milliseconds": 136, "input_tokens": 1650, "output_tokens": 78, "cost_usd": 0, "replayed": false, "failed": false}', '2027-01-02 09:31:30.601194+00');
INSERT INTO public.events VALUES (21, 'a6ff7298d11f', 'run-finished', '{"role": "summary", "unit": "change", "failed": false}', '2027-01-02 09:31:30.613847+00');
INSERT INTO public.events VALUES (22, 'a6ff7298d11f', 'run-finished', '{"role": "correctness", "unit": "unit-1", "failed": false}', '2027-01-02 09:31:30.623851+00');
INSERT INTO public.events VALUES (23, 'a6ff7298d11f', 'stage-progressed', '{"stage": "specialists", "done": 1, "total": 2}', '2027-01-02 09:31:30.623953+00');
INSERT INTO public.events VALUES (24, 'a6ff7298d11f', 'run-finished', '{"role": "security", "unit": "unit-1", "failed": false}', '2027-01-02 09:31:30.624326+00');
INSERT INTO public.events VALUES (25, 'a6ff7298d11f', 'unit-finished', '{"unit": "unit-1"}', '2027-01-02 09:31:30.624367+00');
INSERT INTO public.events VALUES (26, 'a6ff7298d11f', 'stage-progressed', '{"stage": "specialists", "done": 2, "total": 2}', '2027-01-02 09:31:30.624378+00');
INSERT INTO public.events VALUES (27, 'a6ff7298d11f', 'stage-finished', '{"stage": "specialists", "milliseconds": 245, "detail": ""}', '2027-01-02 09:31:30.6244+00');
INSERT INTO public.events VALUES (28, 'a6ff7298d11f', 'stage-started', '{"stage": "ground"}', '2027-01-02 09:31:30.632608+00');
INSERT INTO public.events VALUES (29, 'a6ff7298d11f', 'stage-finished', '{"stage": "ground", "milliseconds": 12, "detail": "1 of 1 claim"}', '2027-01-02 09:31:30.644255+00');
INSERT INTO public.events VALUES (30, 'a6ff7298d11f', 'stage-started', '{"stage": "merge"}', '2027-01-02 09:31:30.644613+00');
INSERT INTO public.events VALUES (31, 'a6ff7298d11f', 'stage-finished', '{"stage": "merge", "milliseconds": 0, "detail": "1 distinct"}', '2027-01-02 09:31:30.644658+00');
INSERT INTO public.events VALUES (32, 'a6ff7298d11f', 'stage-started', '{"stage": "verify"}', '2027-01-02 09:31:30.645104+00');
INSERT INTO public.events VALUES (33, 'a6ff7298d11f', 'stage-progressed', '{"stage": "verify", "done": 0, "total": 1}', '2027-01-02 09:31:30.649846+00');
INSERT INTO public.events VALUES (34, 'a6ff7298d11f', 'run-started', '{"role": "verifier", "unit": "unit-1"}', '2027-01-02 09:31:30.660626+00');
INSERT INTO public.events VALUES (35, 'a6ff7298d11f', 'model-called', '{"role": "verifier", "unit": "unit-1", "model": "scripted", "milliseconds": 57, "input_tokens": 1309, "output_tokens": 19, "cost_usd": 0, "replayed": false, "failed": false}', '2027-01-02 09:31:30.734319+00');
INSERT INTO public.events VALUES (36, 'a6ff7298d11f', 'run-finished', '{"role": "verifier", "unit": "unit-1", "failed": false}', '2027-01-02 09:31:30.741792+00');
INSERT INTO public.events VALUES (37, 'a6ff7298d11f', 'stage-progressed', '{"stage": "verify", "done": 1, "total": 1}', '2027-01-02 09:31:30.74196+00');
INSERT INTO public.events VALUES (38, 'a6ff7298d11f', 'stage-finished', '{"stage": "verify", "milliseconds": 97, "detail": "1 kept"}', '2027-01-02 09:31:30.742104+00');
INSERT INTO public.events VALUES (39, 'a6ff7298d11f', 'stage-started', '{"stage": "judge"}', '2027-01-02 09:31:30.752839+00');
INSERT INTO public.events VALUES (40, 'a6ff7298d11f', 'stage-finished', '{"stage": "judge", "milliseconds": 1, "detail": "1 to show"}', '2027-01-02 09:31:30.75397+00');
INSERT INTO public.events VALUES (41, 'a6ff7298d11f', 'stage-started', '{"stage": "ask qa-judge"}', '2027-01-02 09:31:30.75629+00');
INSERT INTO public.events VALUES (42, 'a6ff7298d11f', 'run-started', '{"role": "qa-verdict", "unit": "change"}', '2027-01-02 09:31:30.766162+00');
INSERT INTO public.events VALUES (43, 'a6ff7298d11f', 'model-called', '{"role": "qa-verdict", "unit": "change", "model": "scripted", "milliseconds": 49, "input_tokens": 526, "output_tokens": 17, "cost_usd": 0, "replayed": false, "failed": false}', '2027-01-02 09:31:30.843671+00');
INSERT INTO public.events VALUES (44, 'a6ff7298d11f', 'run-finished', '{"role": "qa-verdict", "unit": "change", "failed": false}', '2027-01-02 09:31:30.854751+00');
INSERT INTO public.events VALUES (45, 'a6ff7298d11f', 'stage-finished', '{"stage": "ask qa-judge", "milliseconds": 99, "detail": "pass"}', '2027-01-02 09:31:30.854937+00');
INSERT INTO public.events VALUES (46, 'a6ff7298d11f', 'stage-started', '{"stage": "ask deploy-reviewer"}', '2027-01-02 09:31:30.856611+00');
INSERT INTO public.events VALUES (47, 'a6ff7298d11f', 'run-started', '{"role": "deploy-risk-review", "unit": "change"}', '2027-01-02 09:31:30.874545+00');
INSERT INTO public.events VALUES (48, 'a6ff7298d11f', 'model-called', '{"role": "deploy-risk-review", "unit": "change", "model": "scripted", "milliseconds": 58, "input_tokens": 713, "output_tokens": 19, "cost_usd": 0, "replayed": false, "failed": false}', '2027-01-02 09:31:30.966114+00');
INSERT INTO public.events VALUES (49, 'a6ff7298d11f', 'run-finished', '{"role": "deploy-risk-review", "unit": "change", "failed": false}', '2027-01-02 09:31:30.971204+00');
INSERT INTO public.events VALUES (50, 'a6ff7298d11f', 'stage-finished', '{"stage": "ask deploy-reviewer", "milliseconds": 115, "detail": "safe-to-deploy"}', '2027-01-02 09:31:30.971356+00');
INSERT INTO public.events VALUES (51, 'a6ff7298d11f', 'status', '{"status": "completed"}', '2027-01-02 09:31:31.454336+00');
INSERT INTO public.events VALUES (52, 'a6ff7298d11f', 'status', '{"status": "queued"}', '2027-01-02 09:31:31.718344+00');
INSERT INTO public.events VALUES (53, 'a6ff7298d11f', 'status', '{"status": "running"}', '2027-01-02 09:31:31.750446+00');
INSERT INTO public.events VALUES (54, 'a6ff7298d11f', 'status', '{"status": "completed"}', '2027-01-02 09:31:31.954368+00');
INSERT INTO public.events VALUES (55, 'a50863040545', 'status', '{"status": "queued"}', '2027-01-02 09:31:33.233388+00');
INSERT INTO public.findings VALUES ('default', 'git.example.com/acme/shop#1', '9bd6073e26', 'git.example.com/acme/shop', 'a6ff7298d11f', 'open', false, 'high', 'verified', 'correctness', '9bd6073e26 the total is wrong cart.py total', '{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": {"first_line": 3, "last_line": 3, "side": "new", "old_path": null, "old_line": null, "takes_the_fix": false}, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}', '2027-01-02 09:31:31.103397+00', '2027-01-02 09:31:31.103402+00', false);
INSERT INTO public.findings VALUES ('default', '/srv/code/repo#main..feature', '9bd6073e26', '/srv/code/repo', '42680d478a5a', 'dismissed', false, 'high', 'verified', 'correctness', '9bd6073e26 the total is wrong cart.py total', '{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": null, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}', '2027-01-02 09:31:29.154922+00', '2027-01-02 09:31:29.154926+00', false);
INSERT INTO public.journal VALUES ('baac4082629e80950c8a74d49f803b911c4f75805a010ff7b3cd11078df26caa', '[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}","tool_call_id":"e2a207c6f49c4f59a2bca367bc6d09a6","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1647,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":78,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:28.786788Z","request_timestamp":"2027-01-02T09:31:28.754767Z","duration":"PT0.032587S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:28.788095+00');
INSERT INTO public.journal VALUES ('f96e300de9ca86f0c67098ddb687a4bcda9dfd234055b51d5c94aaa372d59558', '[{"parts":[{"tool_name":"final_result","args":"{\"summary\": \"It changes how `total` counts.\"}","tool_call_id":"66dc70eca20943eda753f96a3a5e9359","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":303,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:28.805025Z","request_timestamp":"2027-01-02T09:31:28.733601Z","duration":"PT0.071715S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:28.805699+00');
INSERT INTO public.journal VALUES ('3e94bc8ee5bddaae8f9b933c80d59e3d91ce8b6c8f05ee3bafa7f061b7b3001f', '[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [], \"empty_scan_confidence\": 0.8}","tool_call_id":"9262df23d9424a25825baabd954fe194","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1515,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:28.827404Z","request_timestamp":"2027-01-02T09:31:28.765705Z","duration":"PT0.062029S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:28.828336+00');
INSERT INTO public.journal VALUES ('e36377cc945c4b203844e7f0659be9979a8b3a1e7935d9d777093e721d1a5d21', '[{"parts":[{"tool_name":"final_result","args":"{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}","tool_call_id":"bd33a187449d49aa8a8e65d9a4833eb3","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1306,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:28.891074Z","request_timestamp":"2027-01-02T09:31:28.883112Z","duration":"PT0.008298S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:28.8921+00');
INSERT INTO public.journal VALUES ('479a9a279eb89abfb2118a809e3341a250c6aa083695b466a587ab06af89d9a6', '[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}","tool_call_id":"[secret]","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":523,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":17,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:28.955596Z","request_timestamp":"2027-01-02T09:31:28.943593Z","duration":"PT0.012314S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:28.956341+00');
INSERT INTO public.journal VALUES ('bf3beac95eb57d30aae924a27dfbdd5fd3a0925ffd86e2d76c70b869511a3a87', '[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}","tool_call_id":"079b89ab111d432dbce1fb23421d6f1c","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":709,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:29.019744Z","request_timestamp":"2027-01-02T09:31:29.004721Z","duration":"PT0.015316S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:29.020499+00');
INSERT INTO public.journal VALUES ('e0efc2fa348c6647014aafc3e22f19319b0807d526c792a82e4a5886becb4066', '[{"parts":[{"tool_name":"final_result","args":"{\"summary\": \"It changes how `total` counts.\"}","tool_call_id":"b8390e155227479890dfa79563f03c8a","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":307,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:30.533044Z","request_timestamp":"2027-01-02T09:31:30.462768Z","duration":"PT0.084132S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:30.547427+00');
INSERT INTO public.journal VALUES ('a4dc268947bd6d7d32b9257b44b35cce0ad6ce8082807921e13eee5b79493384', '[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [], \"empty_scan_confidence\": 0.8}","tool_call_id":"d0cdcf101db347038b4ec4aa656b2523","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1518,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":11,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:30.571630Z","request_timestamp":"2027-01-02T09:31:30.511998Z","duration":"PT0.060105S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:30.572742+00');
INSERT INTO public.journal VALUES ('209c0e2db3312e01d633de31751d4c14ad08eea8bdbc6ce5265bad733cf5d7dd', '[{"parts":[{"tool_name":"final_result","args":"{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}","tool_call_id":"2f39c31cc431496d9972834a514732fe","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1650,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":78,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:30.587635Z","request_timestamp":"2027-01-02T09:31:30.486737Z","duration":"PT0.101213S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:30.588577+00');
INSERT INTO public.journal VALUES ('62321dbf420b6582fb43530d91ece6ddec4d80e982505e47b0fbc5c8890b293a', '[{"parts":[{"tool_name":"final_result","args":"{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}","tool_call_id":"eed82734069242d0855d630d133a0d86","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":1309,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:30.719838Z","request_timestamp":"2027-01-02T09:31:30.706060Z","duration":"PT0.01412S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:30.720823+00');
INSERT INTO public.journal VALUES ('88cd635423c2310d0bc7221ee2c7dcdb491c1dec79b91efdcac72a02d6ae60d7', '[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}","tool_call_id":"[secret]","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":526,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":17,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:30.829845Z","request_timestamp":"2027-01-02T09:31:30.810310Z","duration":"PT0.019926S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:30.838897+00');
INSERT INTO public.journal VALUES ('a9300e594170c10c697bc697bd34d39c982bf5574f4ca7629f7b005faa3b8690', '[{"parts":[{"tool_name":"final_result","args":"{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}","tool_call_id":"0c5f4e7b3d184f919818c28d6576d5de","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":713,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":19,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2027-01-02T09:31:30.941561Z","request_timestamp":"2027-01-02T09:31:30.921380Z","duration":"PT0.020676S","kind":"response","provider_name":"openai","provider_url":"https://models.example.com/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"1","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}]', '2027-01-02 09:31:30.9508+00');
INSERT INTO public.learnings VALUES ('default', 'e12b15c87bb7', 'dismissal', 'pull-request', '/srv/code/repo#main..feature', 'The last item is a free gift.', '{"id": "9bd6073e26", "title": "The total is wrong", "body": "With two items the second is not counted.", "path": "cart.py", "symbol": "total", "quote": "    for item in items[:-1]:", "category": "correctness", "severity": "high", "neighbours": [], "cases": []}', 'token admin', '2027-01-02 09:31:32.022424+00', false);
INSERT INTO public.learnings VALUES ('default', '93556858769d', 'rule', 'organisation', '', 'Prices are whole cents.', NULL, 'token admin', '2027-01-02 09:31:32.101004+00', false);
INSERT INTO public.members VALUES ('ff55489adcc1', 'default', 'bo@example.com', 'reviewer', '$argon2id$v=19$m=65536,t=3,p=4$wzQbwig3KHzzoKnyNE7TZQ$wbbxL/skVl0I4lg0mPsSw79aKM6kHIQNj0lChCbi/2c', NULL, '2027-01-02 09:31:32.134927+00');
INSERT INTO public.members VALUES ('06871fd1e37b', 'other', 'cy@example.com', 'admin', NULL, NULL, '2027-01-02 09:31:32.759959+00');
INSERT INTO public.organisations VALUES ('default', '{}', '{}');
INSERT INTO public.organisations VALUES ('other', '{"model": "openai:gpt-5", "guidance": "Be brief, caf\u00e9.", "monthly_usd": 50.0}', '{"api_key": "gAAAAABrOMP070nqGlrL7C-aZm4XXW2Js63WAA6oGunJ1rA9GnkrOKzKtCiHod3wkIA1zLw3w1FeWP8ifaGUCC6kfOB3h_9EdCt1Rk6M8eqfEOopGcAoqe4=", "gitlab_token": "gAAAAABrOMP0GxN2LfR-yNz5Rd42_I75SGZYC5mBwY3ZfwdQd3pYr1ACoOdnK7hHrWj8Wi_0ZQ1109ddTyKXcustfj9KIl3tHP8-cUiPp_AaK3y8yirs6DQ="}');
INSERT INTO public.pgqueuer VALUES (3, 0, NULL, '2027-01-02 09:31:33.290506+00', '2027-01-02 09:31:33.290506+00', '2027-01-02 09:31:33.290506+00', '2027-01-02 09:31:33.241885+00', 'queued', 'session', 'a50863040545', '\x613530383633303430353435', 'null', 0, NULL);
INSERT INTO public.pgqueuer_log VALUES (1, '2027-01-02 09:31:29.522771+00', 1, 'queued', 0, 'session', NULL, false);
INSERT INTO public.pgqueuer_log VALUES (2, '2027-01-02 09:31:29.586337+00', 1, 'picked', 0, 'session', NULL, false);
INSERT INTO public.pgqueuer_log VALUES (3, '2027-01-02 09:31:31.503114+00', 1, 'successful', 0, 'session', NULL, false);
INSERT INTO public.pgqueuer_log VALUES (4, '2027-01-02 09:31:31.735435+00', 2, 'queued', 0, 'session', NULL, false);
INSERT INTO public.pgqueuer_log VALUES (5, '2027-01-02 09:31:31.739137+00', 2, 'picked', 0, 'session', NULL, false);
INSERT INTO public.pgqueuer_log VALUES (6, '2027-01-02 09:31:31.956812+00', 2, 'successful', 0, 'session', NULL, false);
INSERT INTO public.pgqueuer_log VALUES (7, '2027-01-02 09:31:33.290506+00', 3, 'queued', 0, 'session', NULL, false);
INSERT INTO public.repositories VALUES ('d197371e3576', 'default', 'github', 'acme/shop', 'https://git.example.com/acme/shop', 'gAAAAABrOMPxhlKFSPyllVSY2q5Zb-SIDVChhUqS4cUlLWxUMZVO78Ew7Jsvur0wAmFsmc6nFbLPciOui6KRQFl8iKydjIAuO57yePD35mSoTbVI-5KejXm66r_ok5KQQCGVYvdmcZWWKenDA0j5atE-c_k7f3ntzg==', '2027-01-02 09:31:29.382498+00');
INSERT INTO public.sessions VALUES ('42680d478a5a', 'completed', '/srv/code/repo', 'main..feature', '2027-01-02 09:31:28.423491+00', 'comment', 1, '{"snapshot": {"root": "/srv/code/repo", "label": "main..feature", "base": "ee3284fa82773ead3957640918709a38852c9914", "head": "3a66c405a42d2ffc825ef482044ea1c6a935ce1f", "policy_tree": "ee3284fa82773ead3957640918709a38852c9914", "description": "A commit", "authors": ["test@example.com"], "branch": "main..feature", "checkout": null, "staged": false, "is_audit": false, "untracked": [], "omitted_binaries": [], "omitted_digest": ""}, "policy": {"tier": "auto", "floor": "medium", "block_on": "critical", "block_standing": "verified", "max_comments": 5, "nit_cap": null, "gate": "enforce", "verification": "full", "topology": "code-review", "approvals": "always", "approval_threshold": 0.8, "approval_paths": [], "skip": [], "include": [], "focus": [], "ignore": [], "prove_on": "high", "max_proofs": 5, "require_graph": false, "checks": {}, "rules": [], "sources": {"approvals": ".diffproof.toml:2", "block_on": ".diffproof.toml:3"}, "files": [".diffproof.toml"]}, "repository": "/srv/code/repo", "pull": null, "earlier": null, "learnings": [], "workspace": [], "linked": [], "imported": [], "notes": [], "no_model": false, "fresh": false, "flags": {}, "routing": {"model": "scripted", "models": {}, "base_url": "https://models.example.com/v1"}}', '{"id": "42680d478a5a", "verdict": "comment", "summary": "1 finding, none blocking.\n\nIt changes how `total` counts.", "diagram": "flowchart LR\n  subgraph g0[\"cart.py\"]\n    n0[\"total\"]\n  end\n  classDef marked stroke-width:3px,font-weight:bold\n  class n0 marked", "target": "main..feature", "pull": null, "mode": "swarm", "topology": "code-review", "tier": "full", "gate": "enforce", "findings": [{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": null, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}], "withheld": [], "coverage": [{"path": "cart.py", "status": "reviewed", "reason": null}], "gaps": [], "notes": ["No tests were run, as there is no sandbox: it is switched off."], "deployment": [], "checks": [], "repair": null, "teams": [{"id": "engineering", "verdict": "conditional-pass", "confidence": 0.85, "reasoning": "1 finding, none blocking."}, {"id": "qa", "verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, {"id": "ops", "verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}], "approval": null, "override": null, "runs": [{"role": "correctness", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": 0.9, "response_sha256": "f8310e65ede6daef109b2838956cc31962262885ec470ed459b0d72ed917995a", "response_excerpt": "{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}", "duration_ms": 160, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1647, "output_tokens": 78, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "security", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.8, "response_sha256": "4bf27f538bfe595b4b724ea9bae2efc6c6fc184c0e55254f25765dcf1adb8921", "response_excerpt": "{\"findings\": [], \"empty_scan_confidence\": 0.8}", "duration_ms": 158, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1515, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "summary", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": null, "response_sha256": "c21370052c20ce64eca8cc9880a368caa3878cbe454f845efd2db7ee534b0e84", "response_excerpt": "{\"summary\": \"It changes how `total` counts.\"}", "duration_ms": 172, "usage": {"requests": 1, "replayed": 0, "input_tokens": 303, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "verifier", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": null, "response_sha256": "0226632a0adb4a3bceced6ab2fc432a4c42f376e46bdfc978edd9cb48c16d200", "response_excerpt": "{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}", "duration_ms": 43, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1306, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "qa-verdict", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "d6b143e30fa449d6528b9c80e98d0119c3a451dc9c55b29ce3d3cd3dd2144817", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}", "duration_ms": 49, "usage": {"requests": 1, "replayed": 0, "input_tokens": 523, "output_tokens": 17, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "deploy-risk-review", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "2338f589e222f0b9ce24e254adc3c3412aaf7d59745ab47c546b8bb355a14c3f", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}", "duration_ms": 46, "usage": {"requests": 1, "replayed": 0, "input_tokens": 709, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}], "usage": {"requests": 6, "replayed": 0, "input_tokens": 6003, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "timings": {"change": 216, "checks": 77, "plan": 6, "context": 12, "specialists": 182, "ground": 7, "merge": 0, "verify": 47, "judge": 5, "ask qa-judge": 57, "ask deploy-reviewer": 57}, "duration_ms": 754}', '47f30c1c496f', 'default', NULL, '/srv/code/repo#main..feature', NULL, NULL, '{"at": "2027-01-02T09:31:29.054504Z", "content": "0a4aa52722639e91b1347effd9ce121ecc919fd40b855e4bf8a1888ab1c28206", "commit": "", "files": {"cart.py": {"digest": "89c6a0f3d007", "reads": {}}}, "findings": [{"finding": {"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": null, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}, "suggestion": null, "is_in_the_change": true, "sites": []}], "spent": {"requests": 6, "replayed": 0, "input_tokens": 6003, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "walkthrough": "It changes how `total` counts.", "decisions": {"qa-judge qa-verdict": {"verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, "deploy-reviewer deploy-risk-review": {"verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}}, "decided_on": "0a4aa52722639e91b1347effd9ce121ecc919fd40b855e4bf8a1888ab1c28206 912b84991d90"}', NULL, '2027-01-02 09:31:29.1395+00', NULL, NULL, NULL, NULL, NULL, '{"began_at": "2027-01-02T09:31:28.299533Z", "stations": [{"id": "station-0", "title": "prepare", "steps": [{"label": "change", "kind": "stage", "name": "change"}, {"label": "checks", "kind": "stage", "name": "checks"}, {"label": "plan", "kind": "stage", "name": "plan"}, {"label": "context", "kind": "stage", "name": "context"}], "after": []}, {"id": "station-1", "title": "code-reviewer", "steps": [{"label": "generalist", "kind": "specialist", "name": "generalist"}, {"label": "correctness", "kind": "specialist", "name": "correctness"}, {"label": "second-pass", "kind": "specialist", "name": "second-pass"}, {"label": "rules", "kind": "specialist", "name": "rules"}, {"label": "performance", "kind": "specialist", "name": "performance"}, {"label": "requirements", "kind": "specialist", "name": "requirements"}, {"label": "maintainability", "kind": "specialist", "name": "maintainability"}], "after": ["station-0"]}, {"id": "station-2", "title": "security-reviewer", "steps": [{"label": "security", "kind": "specialist", "name": "security"}], "after": ["station-0"]}, {"id": "station-3", "title": "test-analyst", "steps": [{"label": "testing", "kind": "specialist", "name": "testing"}], "after": ["station-0"]}, {"id": "station-4", "title": "root", "steps": [{"label": "summary", "kind": "role", "name": "summary"}], "after": ["station-0"]}, {"id": "station-5", "title": "sandbox", "steps": [{"label": "tests", "kind": "stage", "name": "tests"}], "after": ["station-0"]}, {"id": "station-6", "title": "engineering-leader", "steps": [{"label": "ground", "kind": "stage", "name": "ground"}, {"label": "merge", "kind": "stage", "name": "merge"}, {"label": "discourse", "kind": "stage", "name": "discourse"}, {"label": "verify", "kind": "stage", "name": "verify"}, {"label": "recall", "kind": "stage", "name": "recall"}, {"label": "judge", "kind": "stage", "name": "judge"}, {"label": "prove", "kind": "stage", "name": "prove"}, {"label": "fix", "kind": "stage", "name": "fix"}], "after": ["station-1", "station-2", "station-3", "station-4", "station-5"]}, {"id": "station-7", "title": "qa-judge", "steps": [{"label": "qa-verdict", "kind": "stage", "name": "ask qa-judge"}], "after": ["station-6"]}, {"id": "station-8", "title": "deploy-reviewer", "steps": [{"label": "deploy-risk-review", "kind": "stage", "name": "ask deploy-reviewer"}], "after": ["station-7"]}, {"id": "station-9", "title": "conclude", "steps": [{"label": "gate", "kind": "stage", "name": "gate"}], "after": ["station-8"]}], "spans": []}');
INSERT INTO public.sessions VALUES ('a6ff7298d11f', 'completed', 'https://git.example.com/acme/shop', 'https://git.example.com/acme/shop/pull/1', '2027-01-02 09:31:29.449647+00', 'comment', 1, '{"snapshot": {"root": "/srv/code/state/snapshots/a6ff7298d11f-babc6d/clone", "label": "https://git.example.com/acme/shop/pull/1", "base": "ee3284fa82773ead3957640918709a38852c9914", "head": "3a66c405a42d2ffc825ef482044ea1c6a935ce1f", "policy_tree": "ee3284fa82773ead3957640918709a38852c9914", "description": "A change\n\nA commit", "authors": ["test@example.com"], "branch": "", "checkout": "", "staged": false, "is_audit": false, "untracked": [], "omitted_binaries": [], "omitted_digest": ""}, "policy": {"tier": "auto", "floor": "medium", "block_on": "critical", "block_standing": "verified", "max_comments": 5, "nit_cap": null, "gate": "enforce", "verification": "full", "topology": "code-review", "approvals": "always", "approval_threshold": 0.8, "approval_paths": [], "skip": [], "include": [], "focus": [], "ignore": [], "prove_on": "high", "max_proofs": 5, "require_graph": false, "checks": {}, "rules": [], "sources": {"approvals": ".diffproof.toml:2", "block_on": ".diffproof.toml:3"}, "files": [".diffproof.toml"]}, "repository": "git.example.com/acme/shop", "pull": {"url": "https://git.example.com/acme/shop/pull/1", "repository": "https://git.example.com/acme/shop", "number": 1, "commit": "ab34881c8d35534244112e8435fac9d487b5326f", "base_commit": "462dd980639ac9a65abb5ba2f16d8eb2c216d4bc", "base_branch": "main"}, "earlier": null, "learnings": [], "workspace": [], "linked": [], "imported": [], "notes": [], "no_model": false, "fresh": false, "flags": {}, "routing": {"model": "scripted", "models": {}, "base_url": "https://models.example.com/v1"}}', '{"id": "a6ff7298d11f", "verdict": "comment", "summary": "1 finding, none blocking.\n\nIt changes how `total` counts.", "diagram": "flowchart LR\n  subgraph g0[\"cart.py\"]\n    n0[\"total\"]\n  end\n  classDef marked stroke-width:3px,font-weight:bold\n  class n0 marked", "target": "https://git.example.com/acme/shop/pull/1", "pull": {"url": "https://git.example.com/acme/shop/pull/1", "repository": "https://git.example.com/acme/shop", "number": 1, "commit": "ab34881c8d35534244112e8435fac9d487b5326f", "base_commit": "462dd980639ac9a65abb5ba2f16d8eb2c216d4bc", "base_branch": "main"}, "mode": "swarm", "topology": "code-review", "tier": "full", "gate": "enforce", "findings": [{"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": {"first_line": 3, "last_line": 3, "side": "new", "old_path": null, "old_line": null, "takes_the_fix": false}, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}], "withheld": [], "coverage": [{"path": "cart.py", "status": "reviewed", "reason": null}], "gaps": [], "notes": ["A model has no known price, so only the token limit binds its calls.", "No tests were run, as there is no sandbox: it is switched off."], "deployment": [], "checks": [], "repair": null, "teams": [{"id": "engineering", "verdict": "conditional-pass", "confidence": 0.85, "reasoning": "1 finding, none blocking."}, {"id": "qa", "verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, {"id": "ops", "verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}], "approval": null, "override": null, "runs": [{"role": "correctness", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": 0.9, "response_sha256": "f8310e65ede6daef109b2838956cc31962262885ec470ed459b0d72ed917995a", "response_excerpt": "{\"findings\": [{\"reasoning\": \"I traced it.\", \"title\": \"The total is wrong\", \"body\": \"With two items the second is not counted.\", \"path\": \"cart.py\", \"start_line\": 3, \"end_line\": 3, \"quote\": \"for item in items[:-1]:\", \"severity\": \"high\", \"category\": \"correctness\", \"confidence\": 0.9}], \"empty_scan_confidence\": null}", "duration_ms": 221, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1650, "output_tokens": 78, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "security", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.8, "response_sha256": "4bf27f538bfe595b4b724ea9bae2efc6c6fc184c0e55254f25765dcf1adb8921", "response_excerpt": "{\"findings\": [], \"empty_scan_confidence\": 0.8}", "duration_ms": 213, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1518, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "summary", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": null, "response_sha256": "c21370052c20ce64eca8cc9880a368caa3878cbe454f845efd2db7ee534b0e84", "response_excerpt": "{\"summary\": \"It changes how `total` counts.\"}", "duration_ms": 219, "usage": {"requests": 1, "replayed": 0, "input_tokens": 307, "output_tokens": 11, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "verifier", "unit": "unit-1", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 1, "confidence": null, "response_sha256": "0226632a0adb4a3bceced6ab2fc432a4c42f376e46bdfc978edd9cb48c16d200", "response_excerpt": "{\"verdicts\": [{\"reasoning\": \"I checked it.\", \"action\": \"keep\", \"index\": 0}]}", "duration_ms": 81, "usage": {"requests": 1, "replayed": 0, "input_tokens": 1309, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "qa-verdict", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "d6b143e30fa449d6528b9c80e98d0119c3a451dc9c55b29ce3d3cd3dd2144817", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"pass\", \"confidence\": 0.9}", "duration_ms": 88, "usage": {"requests": 1, "replayed": 0, "input_tokens": 526, "output_tokens": 17, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}, {"role": "deploy-risk-review", "unit": "change", "model": "scripted", "runner": "tools", "paths": ["cart.py"], "tool_calls": 0, "tools": [], "finding_count": 0, "confidence": 0.9, "response_sha256": "2338f589e222f0b9ce24e254adc3c3412aaf7d59745ab47c546b8bb355a14c3f", "response_excerpt": "{\"reasoning\": \"I weighed it.\", \"verdict\": \"safe-to-deploy\", \"confidence\": 0.9}", "duration_ms": 97, "usage": {"requests": 1, "replayed": 0, "input_tokens": 713, "output_tokens": 19, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "error": null}], "usage": {"requests": 6, "replayed": 0, "input_tokens": 6023, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "timings": {"change": 507, "checks": 72, "plan": 18, "context": 16, "specialists": 245, "ground": 12, "merge": 0, "verify": 97, "judge": 1, "ask qa-judge": 99, "ask deploy-reviewer": 115}, "duration_ms": 1256}', '40ec44699786', 'default', NULL, 'git.example.com/acme/shop#1', NULL, NULL, '{"at": "2027-01-02T09:31:30.994783Z", "content": "a12867b38d6a877b8a8db7106b7acc095b5315aea3915eb2ee46c9ea0cad7246", "commit": "ab34881c8d35534244112e8435fac9d487b5326f", "files": {"cart.py": {"digest": "89c6a0f3d007", "reads": {}}}, "findings": [{"finding": {"path": "cart.py", "start_line": 3, "end_line": 3, "side": "new", "id": "9bd6073e26", "fingerprint": "24d9d4b3382366abf38bf856f4fe5d69", "title": "The total is wrong", "body": "With two items the second is not counted.", "quote": "    for item in items[:-1]:", "symbol": "total", "anchor_line": 3, "anchor": {"first_line": 3, "last_line": 3, "side": "new", "old_path": null, "old_line": null, "takes_the_fix": false}, "severity": "high", "category": "correctness", "standing": "verified", "blocking": false, "confidence": 0.85, "model_confidence": 0.9, "rule_ids": [], "sources": ["correctness"], "from_check": false, "evidence": [{"kind": "quote", "source": "ground", "detail": "Found at cart.py:3.", "proof": null}, {"kind": "reasoning", "source": "correctness", "detail": "I traced it.", "proof": null}, {"kind": "verifier", "source": "verifier", "detail": "keep: I checked it.", "proof": null}], "sites": [], "secrets": [], "fix": null, "reason": null, "reason_detail": null}, "suggestion": null, "is_in_the_change": true, "sites": []}], "spent": {"requests": 6, "replayed": 0, "input_tokens": 6023, "output_tokens": 155, "cost_usd": null, "saved_tokens": 0, "saved_usd": 0.0}, "walkthrough": "It changes how `total` counts.", "decisions": {"qa-judge qa-verdict": {"verdict": "pass", "confidence": 0.9, "reasoning": "I weighed it."}, "deploy-reviewer deploy-risk-review": {"verdict": "safe-to-deploy", "confidence": 0.9, "reasoning": "I weighed it."}}, "decided_on": "a12867b38d6a877b8a8db7106b7acc095b5315aea3915eb2ee46c9ea0cad7246 912b84991d90"}', '{"kind": "pull", "repository": "https://git.example.com/acme/shop", "is_local": false, "base": "", "head": "", "commits": null, "number": 1, "paths": [], "tier": null, "topology": null, "no_model": false, "fresh": false, "publish": true, "by": "token admin", "follows": null}', '2027-01-02 09:31:31.942796+00', '2027-01-02 09:31:51.933445+00', 0, 0, 'publish', NULL, '{"began_at": "2027-01-02T09:31:29.738495Z", "stations": [{"id": "station-0", "title": "prepare", "steps": [{"label": "change", "kind": "stage", "name": "change"}, {"label": "checks", "kind": "stage", "name": "checks"}, {"label": "plan", "kind": "stage", "name": "plan"}, {"label": "context", "kind": "stage", "name": "context"}], "after": []}, {"id": "station-1", "title": "code-reviewer", "steps": [{"label": "generalist", "kind": "specialist", "name": "generalist"}, {"label": "correctness", "kind": "specialist", "name": "correctness"}, {"label": "second-pass", "kind": "specialist", "name": "second-pass"}, {"label": "rules", "kind": "specialist", "name": "rules"}, {"label": "performance", "kind": "specialist", "name": "performance"}, {"label": "requirements", "kind": "specialist", "name": "requirements"}, {"label": "maintainability", "kind": "specialist", "name": "maintainability"}], "after": ["station-0"]}, {"id": "station-2", "title": "security-reviewer", "steps": [{"label": "security", "kind": "specialist", "name": "security"}], "after": ["station-0"]}, {"id": "station-3", "title": "test-analyst", "steps": [{"label": "testing", "kind": "specialist", "name": "testing"}], "after": ["station-0"]}, {"id": "station-4", "title": "root", "steps": [{"label": "summary", "kind": "role", "name": "summary"}], "after": ["station-0"]}, {"id": "station-5", "title": "sandbox", "steps": [{"label": "tests", "kind": "stage", "name": "tests"}], "after": ["station-0"]}, {"id": "station-6", "title": "engineering-leader", "steps": [{"label": "ground", "kind": "stage", "name": "ground"}, {"label": "merge", "kind": "stage", "name": "merge"}, {"label": "discourse", "kind": "stage", "name": "discourse"}, {"label": "verify", "kind": "stage", "name": "verify"}, {"label": "recall", "kind": "stage", "name": "recall"}, {"label": "judge", "kind": "stage", "name": "judge"}, {"label": "prove", "kind": "stage", "name": "prove"}, {"label": "fix", "kind": "stage", "name": "fix"}], "after": ["station-1", "station-2", "station-3", "station-4", "station-5"]}, {"id": "station-7", "title": "qa-judge", "steps": [{"label": "qa-verdict", "kind": "stage", "name": "ask qa-judge"}], "after": ["station-6"]}, {"id": "station-8", "title": "deploy-reviewer", "steps": [{"label": "deploy-risk-review", "kind": "stage", "name": "ask deploy-reviewer"}], "after": ["station-7"]}, {"id": "station-9", "title": "conclude", "steps": [{"label": "gate", "kind": "stage", "name": "gate"}], "after": ["station-8"]}], "spans": []}');
INSERT INTO public.sessions VALUES ('a50863040545', 'queued', '/srv/code/repo', 'main..feature', '2027-01-02 09:31:33.229922+00', NULL, NULL, NULL, NULL, NULL, 'default', NULL, '', NULL, NULL, NULL, '{"kind": "gate", "repository": "/srv/code/repo", "is_local": true, "base": "main", "head": "feature", "commits": ["462dd980639ac9a65abb5ba2f16d8eb2c216d4bc", "ab34881c8d35534244112e8435fac9d487b5326f"], "number": null, "paths": [], "tier": null, "topology": null, "no_model": false, "fresh": false, "publish": false, "by": "token admin", "follows": null}', NULL, '2027-01-02 09:31:33.22985+00', 0, 0, 'review', NULL, NULL);
INSERT INTO public.spans VALUES ('42680d478a5a', 0, 'stage', 'change', '', 0, 216, 'done', '1 file');
INSERT INTO public.spans VALUES ('42680d478a5a', 1, 'stage', 'checks', '', 254, 332, 'done', '0 findings');
INSERT INTO public.spans VALUES ('42680d478a5a', 2, 'stage', 'plan', '', 333, 339, 'done', '1 unit, full tier');
INSERT INTO public.spans VALUES ('42680d478a5a', 3, 'stage', 'context', '', 340, 352, 'done', '0 excerpts');
INSERT INTO public.spans VALUES ('42680d478a5a', 4, 'stage', 'specialists', '', 355, 537, 'done', '');
INSERT INTO public.spans VALUES ('42680d478a5a', 5, 'run', 'summary', 'change', 365, 537, 'done', '');
INSERT INTO public.spans VALUES ('42680d478a5a', 6, 'run', 'correctness', 'unit-1', 376, 536, 'done', '');
INSERT INTO public.spans VALUES ('42680d478a5a', 7, 'run', 'security', 'unit-1', 379, 537, 'done', '');
INSERT INTO public.spans VALUES ('42680d478a5a', 8, 'stage', 'ground', '', 544, 551, 'done', '1 of 1 claim');
INSERT INTO public.spans VALUES ('42680d478a5a', 9, 'stage', 'merge', '', 551, 551, 'done', '1 distinct');
INSERT INTO public.spans VALUES ('42680d478a5a', 10, 'stage', 'verify', '', 552, 599, 'done', '1 kept');
INSERT INTO public.spans VALUES ('42680d478a5a', 11, 'run', 'verifier', 'unit-1', 555, 598, 'done', '');
INSERT INTO public.spans VALUES ('42680d478a5a', 12, 'stage', 'judge', '', 609, 613, 'done', '1 to show');
INSERT INTO public.spans VALUES ('42680d478a5a', 13, 'stage', 'ask qa-judge', '', 616, 673, 'done', 'pass');
INSERT INTO public.spans VALUES ('42680d478a5a', 14, 'run', 'qa-verdict', 'change', 624, 673, 'done', '');
INSERT INTO public.spans VALUES ('42680d478a5a', 15, 'stage', 'ask deploy-reviewer', '', 682, 739, 'done', 'safe-to-deploy');
INSERT INTO public.spans VALUES ('42680d478a5a', 16, 'run', 'deploy-risk-review', 'change', 691, 737, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 0, 'stage', 'change', '', 0, 507, 'done', '1 file');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 1, 'stage', 'checks', '', 533, 605, 'done', '0 findings');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 2, 'stage', 'plan', '', 606, 624, 'done', '1 unit, full tier');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 3, 'stage', 'context', '', 625, 641, 'done', '0 excerpts');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 4, 'stage', 'specialists', '', 641, 886, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 5, 'run', 'summary', 'change', 656, 875, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 6, 'run', 'correctness', 'unit-1', 665, 885, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 7, 'run', 'security', 'unit-1', 672, 886, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 8, 'stage', 'ground', '', 894, 906, 'done', '1 of 1 claim');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 9, 'stage', 'merge', '', 906, 906, 'done', '1 distinct');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 10, 'stage', 'verify', '', 907, 1004, 'done', '1 kept');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 11, 'run', 'verifier', 'unit-1', 922, 1003, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 12, 'stage', 'judge', '', 1014, 1015, 'done', '1 to show');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 13, 'stage', 'ask qa-judge', '', 1018, 1116, 'done', 'pass');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 14, 'run', 'qa-verdict', 'change', 1028, 1116, 'done', '');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 15, 'stage', 'ask deploy-reviewer', '', 1118, 1233, 'done', 'safe-to-deploy');
INSERT INTO public.spans VALUES ('a6ff7298d11f', 16, 'run', 'deploy-risk-review', 'change', 1136, 1233, 'done', '');
INSERT INTO public.spending VALUES (1, 'default', 'git.example.com/acme/shop#1', 5446, 0, '2027-01-02 09:31:30.918749+00');
INSERT INTO public.spending VALUES (2, 'default', 'git.example.com/acme/shop#1', 732, 0, '2027-01-02 09:31:31.433191+00');
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'spent', 'tokens', 12336);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'ask deploy-reviewer', 172);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'ask qa-judge', 156);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'change', 723);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'checks', 149);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'context', 28);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'ground', 19);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'judge', 6);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'plan', 24);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'specialists', 427);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-ms', 'verify', 144);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'ask deploy-reviewer', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'ask qa-judge', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'change', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'checks', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'context', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'ground', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'judge', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'merge', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'plan', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'specialists', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'stage-runs', 'verify', 2);
INSERT INTO public.tallies VALUES ('default', '2027-01-02', 'shown', 'high verified', 2);
INSERT INTO public.tokens VALUES ('222a3813d676', 'default', '3ab3c894fc9bd7140a2377c79faf9a1dbb12049b2cc50ba0c98941d16845f3dd', 'api', 'admin', 'admin', NULL, '2027-01-02 09:31:29.266419+00', NULL);
INSERT INTO public.tokens VALUES ('f23036852ba5', 'default', 'c226858d5e705fe3226d46acec02610aa82802900ee04f7f545427bd88d567ba', 'browser', 'bo@example.com', 'reviewer', 'ff55489adcc1', '2027-01-02 09:31:32.709598+00', '2027-01-16 09:31:32.709593+00');
INSERT INTO public.tokens VALUES ('ec49eca8ba57', 'other', '226238f199f03daf3d51f2328a474a8316248c2046bbb26aff44af1ece3b522d', 'api', 'admin', 'admin', NULL, '2027-01-02 09:31:32.742554+00', NULL);
INSERT INTO public.tokens VALUES ('3eda57590694', 'other', 'b44b51913bb0b9a9297c407aee2c1f2df08f6756f0428fa1b486643511088a78', 'invitation', 'cy@example.com', 'admin', '06871fd1e37b', '2027-01-02 09:31:32.770053+00', '2027-01-09 09:31:32.770048+00');
INSERT INTO public.trail VALUES (1, 'default', '2027-01-02 09:31:29.294523+00', 'the command line', 'token issued', '{"id": "222a3813d676", "name": "admin", "role": "admin"}');
INSERT INTO public.trail VALUES (2, 'default', '2027-01-02 09:31:29.387022+00', 'token admin', 'repository added', '{"url": "https://git.example.com/acme/shop"}');
INSERT INTO public.trail VALUES (3, 'default', '2027-01-02 09:31:31.659559+00', 'token admin', 'approval approved', '{"id": "40ec44699786", "note": "The rollout is staged."}');
INSERT INTO public.trail VALUES (4, 'default', '2027-01-02 09:31:32.051115+00', 'token admin', 'finding dismissed', '{"id": "9bd6073e26", "reason": "The last item is a free gift."}');
INSERT INTO public.trail VALUES (5, 'default', '2027-01-02 09:31:32.110939+00', 'token admin', 'rule added', '{"id": "93556858769d", "text": "Prices are whole cents."}');
INSERT INTO public.trail VALUES (6, 'default', '2027-01-02 09:31:32.143231+00', 'token admin', 'member added', '{"email": "bo@example.com", "role": "reviewer"}');
INSERT INTO public.trail VALUES (7, 'default', '2027-01-02 09:31:32.70408+00', 'bo@example.com', 'password set', '{}');
INSERT INTO public.trail VALUES (8, 'other', '2027-01-02 09:31:32.750802+00', 'the command line', 'token issued', '{"id": "ec49eca8ba57", "name": "admin", "role": "admin"}');
INSERT INTO public.trail VALUES (9, 'other', '2027-01-02 09:31:32.761072+00', 'token admin', 'member added', '{"email": "cy@example.com", "role": "admin"}');
INSERT INTO public.trail VALUES (10, 'other', '2027-01-02 09:31:32.832635+00', 'token admin', 'settings changed', '{"model": "openai:gpt-5", "guidance": "Be brief, caf\u00e9.", "monthly_usd": 50.0, "credentials": ["api_key", "gitlab_token"]}');
SELECT pg_catalog.setval('public.events_id_seq', 55, true);
SELECT pg_catalog.setval('public.pgqueuer_id_seq', 3, true);
SELECT pg_catalog.setval('public.pgqueuer_log_id_seq', 7, true);
SELECT pg_catalog.setval('public.pgqueuer_schedules_id_seq', 1, false);
SELECT pg_catalog.setval('public.pgqueuer_statistics_id_seq', 1, false);
SELECT pg_catalog.setval('public.spending_id_seq', 2, true);
SELECT pg_catalog.setval('public.trail_id_seq', 10, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_content_key UNIQUE (content);
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.diffs
    ADD CONSTRAINT diffs_pkey PRIMARY KEY (session_id, number);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (organisation, line, id);
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.learnings
    ADD CONSTRAINT learnings_pkey PRIMARY KEY (organisation, id);
ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.organisations
    ADD CONSTRAINT organisations_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.pgqueuer_log
    ADD CONSTRAINT pgqueuer_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pgqueuer
    ADD CONSTRAINT pgqueuer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_expression_entrypoint_key UNIQUE (expression, entrypoint);
ALTER TABLE ONLY public.pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pgqueuer_statistics
    ADD CONSTRAINT pgqueuer_statistics_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.repositories
    ADD CONSTRAINT repositories_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.spans
    ADD CONSTRAINT spans_pkey PRIMARY KEY (session_id, number);
ALTER TABLE ONLY public.spending
    ADD CONSTRAINT spending_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (organisation, day, measure, subject);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.trail
    ADD CONSTRAINT trail_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (name);
CREATE INDEX ix_approvals_by_status ON public.approvals USING btree (organisation, status, created_at);
CREATE INDEX ix_approvals_newest ON public.approvals USING btree (organisation, created_at);
CREATE INDEX ix_events_session_id ON public.events USING btree (session_id);
CREATE INDEX ix_findings_by_category ON public.findings USING btree (organisation, category, updated_at, id);
CREATE INDEX ix_findings_by_repository ON public.findings USING btree (organisation, repository, updated_at, id);
CREATE INDEX ix_findings_by_severity ON public.findings USING btree (organisation, severity, updated_at, id);
CREATE INDEX ix_findings_by_standing ON public.findings USING btree (organisation, standing, updated_at, id);
CREATE INDEX ix_findings_by_state ON public.findings USING btree (organisation, state, updated_at, id);
CREATE INDEX ix_findings_id ON public.findings USING btree (id);
CREATE INDEX ix_findings_newest ON public.findings USING btree (organisation, updated_at, id);
CREATE INDEX ix_findings_session_id ON public.findings USING btree (session_id);
CREATE INDEX ix_findings_waiting ON public.findings USING btree (organisation, state, is_blocking, is_merged, updated_at, id);
CREATE INDEX ix_journal_created_at ON public.journal USING btree (created_at);
CREATE INDEX ix_learnings_newest ON public.learnings USING btree (organisation, created_at);
CREATE INDEX ix_learnings_owner ON public.learnings USING btree (owner);
CREATE INDEX ix_marks_expires_at ON public.marks USING btree (expires_at);
CREATE INDEX ix_members_email ON public.members USING btree (email);
CREATE UNIQUE INDEX ix_members_once ON public.members USING btree (organisation, email);
CREATE INDEX ix_repositories_name ON public.repositories USING btree (name);
CREATE UNIQUE INDEX ix_repositories_once ON public.repositories USING btree (organisation, url);
CREATE INDEX ix_sessions_by_repository ON public.sessions USING btree (organisation, repository, created_at);
CREATE INDEX ix_sessions_by_status ON public.sessions USING btree (organisation, status, created_at);
CREATE INDEX ix_sessions_created_at ON public.sessions USING btree (created_at);
CREATE INDEX ix_sessions_everyones ON public.sessions USING btree (status, created_at);
CREATE INDEX ix_sessions_lease ON public.sessions USING btree (lease);
CREATE INDEX ix_sessions_line ON public.sessions USING btree (line);
CREATE UNIQUE INDEX ix_sessions_mutex ON public.sessions USING btree (mutex);
CREATE INDEX ix_sessions_newest ON public.sessions USING btree (organisation, created_at);
CREATE INDEX ix_sessions_status ON public.sessions USING btree (status);
CREATE INDEX ix_spending_line ON public.spending USING btree (line);
CREATE INDEX ix_spending_newest ON public.spending USING btree (organisation, at);
CREATE UNIQUE INDEX ix_tokens_hash ON public.tokens USING btree (hash);
CREATE INDEX ix_trail_newest ON public.trail USING btree (organisation, id);
CREATE INDEX pgqueuer_ep_ea_idx ON public.pgqueuer USING btree (entrypoint, execute_after) WHERE (status = 'queued'::public.pgqueuer_status);
CREATE INDEX pgqueuer_ep_prio_id_idx ON public.pgqueuer USING btree (entrypoint, priority DESC, id) WHERE (status = 'queued'::public.pgqueuer_status);
CREATE INDEX pgqueuer_log_created ON public.pgqueuer_log USING btree (created);
CREATE INDEX pgqueuer_log_job_id_status ON public.pgqueuer_log USING btree (job_id, created DESC);
CREATE INDEX pgqueuer_log_not_aggregated ON public.pgqueuer_log USING btree ((1)) WHERE (NOT aggregated);
CREATE INDEX pgqueuer_log_status ON public.pgqueuer_log USING btree (status);
CREATE INDEX pgqueuer_picked_heartbeat_idx ON public.pgqueuer USING btree (heartbeat) WHERE (status = 'picked'::public.pgqueuer_status);
CREATE UNIQUE INDEX pgqueuer_picked_slot_idx ON public.pgqueuer USING btree (entrypoint, slot) WHERE ((status = 'picked'::public.pgqueuer_status) AND (slot IS NOT NULL));
CREATE INDEX pgqueuer_priority_id_id1_idx ON public.pgqueuer USING btree (priority, id DESC) INCLUDE (id) WHERE (status = 'queued'::public.pgqueuer_status);
CREATE INDEX pgqueuer_queue_manager_id_idx ON public.pgqueuer USING btree (queue_manager_id) WHERE (queue_manager_id IS NOT NULL);
CREATE UNIQUE INDEX pgqueuer_statistics_unique_count ON public.pgqueuer_statistics USING btree (priority, date_trunc('sec'::text, timezone('UTC'::text, created)), status, entrypoint);
CREATE UNIQUE INDEX pgqueuer_unique_dedupe_key ON public.pgqueuer USING btree (dedupe_key) WHERE ((status = ANY (ARRAY['queued'::public.pgqueuer_status, 'picked'::public.pgqueuer_status])) AND (dedupe_key IS NOT NULL));
CREATE INDEX pgqueuer_updated_id_id1_idx ON public.pgqueuer USING btree (updated, id DESC) INCLUDE (id) WHERE (status = 'picked'::public.pgqueuer_status);
CREATE TRIGGER tg_pgqueuer_changed AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.pgqueuer FOR EACH STATEMENT EXECUTE FUNCTION public.fn_pgqueuer_changed();
