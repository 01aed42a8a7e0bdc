driftgate_library(store
  USES driftgate_exchange
  PRIVATE ${SQLITECPP_LIBRARY} SQLite::SQLite3)
