#pragma once

#include "lib/history/window_table.h"
#include "lib/incident/alert_table.h"
#include "lib/labels/label_table.h"
#include "lib/labels/request_table.h"
#include "lib/labels/rule_table.h"

namespace driftgate {

// The tables of labelling, and those that hold flows which can be labelled. See Store::Transact.
struct LabelTables {
  explicit LabelTables(SQLite::Database& database) : db(database) {}

  SQLite::Database& db;
  WindowTable windows{db};
  AlertTable alerts{db};
  LabelTable labels{db};
  RequestTable requests{db};
  RuleTable rules{db};
};

}  // namespace driftgate
