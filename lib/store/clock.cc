#include "lib/store/clock.h"

#include <unistd.h>

#include <ctime>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

// Less than this is only the delay between reading the two clocks.
constexpr Duration kSmallestJump = std::chrono::seconds(2);
// A reboot sets the clock back by at most this much.
constexpr Duration kClockSaveInterval = std::chrono::minutes(1);

}  // namespace

std::string BootId() {
  static const std::string id(Trim(ReadFile("/proc/sys/kernel/random/boot_id", 40).value_or("")));
  return id;
}

MachineTime MachineTime::Now() {
  // Unlike std::chrono::steady_clock, it goes on while the machine is suspended.
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return {WallTime(), std::chrono::seconds(uptime.tv_sec) + Duration(uptime.tv_nsec / 1000),
          BootId().empty() ? fmt::format("process {}", getpid()) : BootId()};
}

SteadyClock::SteadyClock(const SQLite::Database& db) {
  Query row(db, "SELECT time, uptime, boot_id, wall_offset FROM clock");
  if (!row.executeStep()) throw DamagedRecord("its clock is missing");
  if (!row.isColumnNull(0)) time_ = Time(Duration(row.Integer(0)));
  uptime_ = Duration(row.Integer(1));
  boot_id_ = row.Text(2);
  offset_ = Duration(row.Integer(3));
}

Duration SteadyClock::Set(const MachineTime& now) {
  const bool same_boot = now.boot_id == boot_id_ && now.uptime >= uptime_;
  const Duration passed = same_boot ? now.uptime - uptime_ : Duration();
  const Time steady = time_.value_or(now.wall) + passed;
  Duration jump = now.wall + offset_ - steady;
  if (std::chrono::abs(jump) < kSmallestJump) jump = {};
  if (same_boot && jump == Duration() && passed < kClockSaveInterval) return jump;
  time_ = steady;
  uptime_ = now.uptime;
  boot_id_ = now.boot_id;
  offset_ -= jump;
  is_due_ = true;
  return jump;
}

void SteadyClock::Save(const SQLite::Database& db) const {
  if (!is_due_ || !time_) return;
  Query(db, "UPDATE clock SET time = ?, uptime = ?, boot_id = ?, wall_offset = ?", *time_,
        uptime_.count(), boot_id_, offset_.count())
      .exec();
}

}  // namespace driftgate
