#pragma once

#include "lib/access/token_table.h"
#include "lib/fleet/order_table.h"
#include "lib/fleet/sensor_table.h"
#include "lib/fleet/spool_table.h"
#include "lib/incident/incident_table.h"
#include "lib/labels/tables.h"
#include "lib/registry/event_log.h"
#include "lib/registry/registry.h"
#include "lib/store/store.h"

namespace driftgate {

// Every table of the state store. A new table is a line here and a statement in
// lib/store/migrations.cc. See Store::Transact.
struct Tables : LabelTables {
  using LabelTables::LabelTables;

  Registry registry{db};
  EventLog events{db};
  IncidentTable incidents{db};
  TokenTable tokens{db};
  SensorTable sensors{db};
  OrderTable orders{db};
  SpoolTable spool{db};
};

}  // namespace driftgate
