#include "lib/store/connection_pool.h"

#include <utility>

#include <SQLiteCpp/Database.h>

namespace driftgate {
namespace {

// Each has two descriptors and up to 2 MB of cached pages.
constexpr int kMaxLent = 32;
constexpr size_t kMaxIdle = 8;

}  // namespace

ConnectionPool::ConnectionPool(std::function<Connection()> open) : open_(std::move(open)) {}

ConnectionPool::~ConnectionPool() = default;

ConnectionPool::Loan ConnectionPool::Borrow() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [this] { return lent_ < kMaxLent; });
  if (idle_.empty()) idle_.push_back(open_());
  Loan loan(idle_.back().release(), [this](SQLite::Database* db) {
    Connection connection(db);
    const std::lock_guard held(mutex_);
    if (idle_.size() < kMaxIdle) idle_.push_back(std::move(connection));
    --lent_;
    returned_.notify_one();
  });
  idle_.pop_back();
  ++lent_;
  return loan;
}

}  // namespace driftgate
