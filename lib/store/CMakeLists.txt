driftgate_library(store
  USES driftgate_base ${SQLITECPP_LIBRARY} SQLite::SQLite3 Threads::Threads)
