#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace SQLite {
class Database;
}

namespace driftgate {

// Lends out connections, each to one thread at a time. Thread-safe.
class ConnectionPool {
 public:
  using Connection = std::unique_ptr<SQLite::Database>;
  // Returns the connection when it is destroyed.
  using Loan = std::unique_ptr<SQLite::Database, std::function<void(SQLite::Database*)>>;

  explicit ConnectionPool(std::function<Connection()> open);
  ~ConnectionPool();

  // Opens another connection if none is idle, and waits only once 32 are lent. Throws what `open`
  // throws.
  Loan Borrow();

 private:
  const std::function<Connection()> open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  // Guarded by `mutex_`.
  std::vector<Connection> idle_;
  int lent_ = 0;
};

}  // namespace driftgate
