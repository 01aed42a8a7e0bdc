#include "lib/store/migrations.h"

#include <array>

#include "lib/store/sql.h"

namespace driftgate {
namespace {

// Each step makes a format of the one before. A released step is never edited. Times are
// microseconds since 1970, enums have their Protobuf numbers, and each blob is the message that its
// comment names.
constexpr const char* kToFormat1 = R"sql(
  CREATE TABLE checkpoints (
    name TEXT PRIMARY KEY,  -- 'controller': ControllerState; 'baseline': Baseline
    message BLOB NOT NULL
  ) STRICT;

  CREATE TABLE models (
    version INTEGER PRIMARY KEY,
    info BLOB NOT NULL,     -- ModelInfo
    bundle BLOB NOT NULL    -- The bundle file
  ) STRICT;

  -- The kept flows that each model trained on.
  CREATE TABLE model_flows (
    flow_id TEXT NOT NULL,
    version INTEGER NOT NULL,
    rule_id INTEGER NOT NULL,
    PRIMARY KEY (flow_id, version)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    challenger_version INTEGER NOT NULL,
    proposal BLOB NOT NULL  -- Proposal
  ) STRICT;

  CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    event BLOB NOT NULL     -- Event
  ) STRICT;

  CREATE TABLE window_summaries (
    number INTEGER PRIMARY KEY,
    summary BLOB NOT NULL   -- WindowSummary
  ) STRICT;

  -- The windows that retention has not yet removed.
  CREATE TABLE windows (
    number INTEGER PRIMARY KEY,
    sensor TEXT NOT NULL,
    run TEXT NOT NULL,
    first_flow INTEGER NOT NULL,
    flows INTEGER NOT NULL,
    end_time INTEGER NOT NULL,
    store_time INTEGER NOT NULL,
    bytes_so_far INTEGER NOT NULL,  -- The size of this record and of all before it
    UNIQUE (run, first_flow)
  ) STRICT;
  CREATE TABLE window_records (
    number INTEGER PRIMARY KEY REFERENCES windows ON DELETE CASCADE,
    record BLOB NOT NULL    -- Window, in a Zstandard frame
  ) STRICT;

  CREATE TABLE window_keys (
    number INTEGER PRIMARY KEY REFERENCES windows ON DELETE CASCADE,
    -- The low 32 bits of the FNV-1a of each sampled source id and Community ID: little-endian, sorted
    hashes BLOB NOT NULL
  ) STRICT;
  -- One side of a running contested probe, in one window.
  CREATE TABLE contested_samples (
    id INTEGER PRIMARY KEY,
    proposal_id INTEGER NOT NULL,
    challenger_only INTEGER NOT NULL,
    window INTEGER NOT NULL REFERENCES windows ON DELETE CASCADE,
    population INTEGER NOT NULL,
    size INTEGER NOT NULL,
    taken INTEGER NOT NULL, -- So many of its first flows have been drawn
    sample BLOB NOT NULL    -- Sample
  ) STRICT;
  CREATE INDEX contested_by_probe ON contested_samples (proposal_id, challenger_only);
  CREATE INDEX contested_by_window ON contested_samples (window);

  -- Requested and labelled flows, which outlive their windows.
  CREATE TABLE flows (
    flow_id TEXT PRIMARY KEY,
    source_id TEXT NOT NULL,
    community_id TEXT NOT NULL,
    input_label INTEGER NOT NULL,
    flow BLOB NOT NULL      -- ScoredFlow
  ) STRICT;
  CREATE INDEX flows_by_source_id ON flows (source_id);
  CREATE INDEX flows_by_community_id ON flows (community_id);

  -- In the order drawn.
  CREATE TABLE label_requests (
    id INTEGER PRIMARY KEY,
    flow_id TEXT NOT NULL REFERENCES flows,
    proposal_id INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    round INTEGER NOT NULL,
    create_time INTEGER NOT NULL,
    create_window INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    is_free INTEGER NOT NULL  -- The flow was answered or asked about already
  ) STRICT;
  CREATE INDEX requests_by_draw ON label_requests (proposal_id, purpose, round);
  CREATE INDEX requests_by_flow ON label_requests (flow_id);
  CREATE INDEX requests_by_time ON label_requests (create_time);
  CREATE INDEX requests_by_window ON label_requests (create_window);
  CREATE INDEX open_requests ON label_requests (purpose, id) WHERE is_open;

  -- Append-only: a flow's last row holds. The label 0 retracts the one before.
  CREATE TABLE labels (
    sequence INTEGER PRIMARY KEY,
    flow_id TEXT NOT NULL REFERENCES flows,
    label INTEGER NOT NULL,
    source INTEGER NOT NULL,
    author TEXT NOT NULL,
    time INTEGER NOT NULL,
    rule_id INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX labels_by_flow ON labels (flow_id, sequence);
  CREATE INDEX labels_by_rule ON labels (rule_id, time);
  CREATE VIEW current_labels AS
    SELECT * FROM labels AS l
    WHERE NOT EXISTS (SELECT 1 FROM labels WHERE flow_id = l.flow_id AND sequence > l.sequence);

  CREATE TABLE label_rules (
    id INTEGER PRIMARY KEY,
    in_force INTEGER NOT NULL,
    rule BLOB NOT NULL      -- LabelRule
  ) STRICT;
  CREATE TABLE signature_hits (
    id INTEGER PRIMARY KEY,
    community_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    signature_id INTEGER NOT NULL,
    UNIQUE (community_id, time, signature_id)
  ) STRICT;
)sql";

constexpr const char* kToFormat2 = R"sql(
  CREATE INDEX model_flows_by_version ON model_flows (version);

  -- These spare the status a pass over all labels.
  CREATE INDEX labels_by_source ON labels (source, rule_id, time);
  CREATE TABLE label_count (flows INTEGER NOT NULL) STRICT;
  INSERT INTO label_count SELECT count(*) FROM current_labels WHERE label != 0;
  CREATE TRIGGER count_labels BEFORE INSERT ON labels BEGIN
    UPDATE label_count SET flows = flows + (new.label != 0)
      - EXISTS (SELECT 1 FROM current_labels WHERE flow_id = new.flow_id AND label != 0);
  END;

  CREATE TABLE tokens (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL,     -- The SHA-256 of the secret
    in_force INTEGER NOT NULL,
    token BLOB NOT NULL     -- Token
  ) STRICT;

  CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store_time INTEGER NOT NULL,
    flow_id TEXT NOT NULL,
    alert BLOB NOT NULL     -- Alert
  ) STRICT;
  CREATE INDEX alerts_by_time ON alerts (store_time);
  CREATE INDEX alerts_by_flow ON alerts (flow_id);
  CREATE TABLE suppressions (
    id INTEGER PRIMARY KEY,
    expire_time INTEGER NOT NULL,
    suppression BLOB NOT NULL  -- Suppression
  ) STRICT;

  -- A change of features leaves without any the flows that cannot be given the new ones.
  ALTER TABLE flows ADD COLUMN has_features INTEGER NOT NULL DEFAULT 1;
  CREATE INDEX featureless_flows ON flows (flow_id) WHERE NOT has_features;
  -- Struct: the values that the flow had under earlier feature sets, by name
  ALTER TABLE flows ADD COLUMN spare_features BLOB NOT NULL DEFAULT x'';

  -- A fleet's coordinator. `checkpoints` gains 'order': the Order that it last gave.
  CREATE INDEX windows_by_sensor ON windows (sensor, number, end_time, flows);
  CREATE TABLE sensors (
    name TEXT PRIMARY KEY,
    last_time INTEGER NOT NULL,
    record BLOB NOT NULL    -- SensorRecord
  ) STRICT;
  CREATE INDEX sensors_by_time ON sensors (last_time);
  CREATE TABLE sensor_references (
    name TEXT PRIMARY KEY,
    baseline BLOB NOT NULL  -- Baseline
  ) STRICT;
  -- How far each run's windows (by flow number) and findings (by theirs) have been stored.
  CREATE TABLE receipts (
    run TEXT NOT NULL,
    stream INTEGER NOT NULL,
    through INTEGER NOT NULL,
    PRIMARY KEY (run, stream)
  ) STRICT, WITHOUT ROWID;

  -- A fleet's sensor. `checkpoints` gains 'order', the Order that it last took, and 'spool', a
  -- SpoolStatus.
  CREATE TABLE order_bundles (
    sha256 BLOB PRIMARY KEY,
    bundle BLOB NOT NULL    -- The bundle file
  ) STRICT;
  CREATE TABLE spool (
    id INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,  -- 1: windows; 2: findings
    count INTEGER NOT NULL,   -- Of the window's flows, or of the alerts
    parcel BLOB NOT NULL      -- Parcel
  ) STRICT;
)sql";

constexpr const char* kToFormat3 = R"sql(
  -- Rises with each receipt that is written, so that those unused the longest can be removed.
  ALTER TABLE receipts ADD COLUMN sequence INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX receipts_by_sequence ON receipts (sequence);

  -- One row: how many transactions have written. The file state.seal has a copy.
  CREATE TABLE commits (count INTEGER NOT NULL) STRICT;
  INSERT INTO commits VALUES (0);

  -- One row: the clock of budgets and retention, which does not jump. Its time is that of
  -- windows.store_time, alerts.store_time, sensors.last_time and each steady_time.
  CREATE TABLE clock (
    time INTEGER,                 -- When it was saved. NULL until it is first set
    uptime INTEGER NOT NULL,      -- The machine's, at that time
    boot_id TEXT NOT NULL,
    wall_offset INTEGER NOT NULL, -- How far it is ahead of the wall clock
    controller_offset INTEGER NOT NULL  -- The wall_offset at the controller's last step
  ) STRICT;
  INSERT INTO clock SELECT max(time), 0, '', 0, 0 FROM (
    SELECT store_time AS time FROM windows UNION ALL SELECT store_time FROM alerts
    UNION ALL SELECT create_time FROM label_requests UNION ALL SELECT time FROM labels
    UNION ALL SELECT last_time FROM sensors);
  ALTER TABLE label_requests ADD COLUMN steady_time INTEGER NOT NULL DEFAULT 0;
  UPDATE label_requests SET steady_time = create_time;
  DROP INDEX requests_by_time;
  CREATE INDEX requests_by_time ON label_requests (steady_time);
  ALTER TABLE labels ADD COLUMN steady_time INTEGER NOT NULL DEFAULT 0;
  UPDATE labels SET steady_time = time;
  DROP INDEX labels_by_rule;
  DROP INDEX labels_by_source;
  CREATE INDEX labels_by_rule ON labels (rule_id, steady_time);
  CREATE INDEX labels_by_source ON labels (source, rule_id, steady_time);

  CREATE TABLE incidents (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    state INTEGER NOT NULL,
    active INTEGER NOT NULL,   -- Open or confirmed
    severity INTEGER NOT NULL,
    opened INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    tracked INTEGER NOT NULL,  -- New findings may still join it
    incident BLOB NOT NULL     -- Incident
  ) STRICT;
  CREATE INDEX incidents_by_urgency ON incidents (active, severity, last_seen, id);
  CREATE TABLE indicator_lists (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,
    list BLOB NOT NULL,        -- IndicatorList
    sha256 BLOB NOT NULL,      -- Of `indicators`. Both are empty once the list has ended
    indicators BLOB NOT NULL   -- Indicators, in a Zstandard frame
  ) STRICT;
  -- The last alert that each output has written.
  CREATE TABLE output_places (
    name TEXT PRIMARY KEY,
    alert_id INTEGER NOT NULL
  ) STRICT;

  -- A sensor's last checkpoint. `checkpoints` gains 'unfinished': Unfinished, in a Zstandard frame.
  CREATE TABLE source_places (
    name TEXT PRIMARY KEY,
    place BLOB NOT NULL        -- The source's own, in a Zstandard frame
  ) STRICT;
  CREATE TABLE activity_records (
    id INTEGER PRIMARY KEY,
    record BLOB NOT NULL       -- StateRecord, in a Zstandard frame
  ) STRICT;

  -- What is learnt about activities. `checkpoints` gains 'learner', a LearnerState, and
  -- 'knowledge', a Knowledge.
  ALTER TABLE labels ADD COLUMN scope INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    in_force INTEGER NOT NULL,
    record BLOB NOT NULL       -- AnswerRecord
  ) STRICT;
  CREATE TABLE activity_proposals (
    id INTEGER PRIMARY KEY,
    proposal BLOB NOT NULL     -- Proposal
  ) STRICT;

  -- What has yet to be added to history.db.
  CREATE TABLE history_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mark INTEGER NOT NULL,           -- By which the history says how far it has come
    bytes_before INTEGER NOT NULL,   -- The size of the records before it
    flows INTEGER NOT NULL,
    dropped_flows INTEGER NOT NULL,  -- Of the entries that were dropped to make room for it
    record BLOB NOT NULL             -- HourSummaries, in a Zstandard frame
  ) STRICT;
)sql";

constexpr std::array kMigrations = {kToFormat1, kToFormat2, kToFormat3};

int64_t FormatOf(const SQLite::Database& db) {
  return Query(db, "PRAGMA user_version").OneInteger();
}

}  // namespace

const StoreFormat& StateFormat() {
  static constexpr StoreFormat kFormat{
      .title = "the state store",
      .application_id = 0x44475354,  // "DGST"
      .steps = kMigrations,
      .recovery =
          "To recover, move {}* to another folder, and `driftgate restore` a backup, or "
          "else the moved file. ",
      .checked_at_start = true};
  return kFormat;
}

absl::Status CheckFormat(SQLite::Database& db, const StoreFormat& format) {
  if (Query(db, "SELECT count(*) FROM sqlite_schema").OneInteger() == 0)
    throw DamagedRecord("it has no tables");
  if (Query(db, "PRAGMA application_id").OneInteger() != format.application_id) {
    return FailedPrecondition("it is another program's database");
  }
  if (FormatOf(db) > std::ssize(format.steps)) {
    return FailedPrecondition("it has format {} and this release reads up to {}; upgrade driftgate",
                              FormatOf(db), format.steps.size());
  }
  return absl::OkStatus();
}

void Migrate(SQLite::Database& db, const StoreFormat& format) {
  for (int64_t step = FormatOf(db); step < std::ssize(format.steps); ++step) {
    db.exec(format.steps[step]);
    db.exec(fmt::format("PRAGMA user_version = {}; PRAGMA application_id = {}", step + 1,
                        format.application_id));
  }
}

}  // namespace driftgate
