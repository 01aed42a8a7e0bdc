// Writes synthetic connections as Zeek's conn, dns, ssl and http logs.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/file.h"
#include "lib/base/time.h"

namespace driftgate::synth {

enum class Transport : uint8_t { kTcp, kUdp, kIcmp };
enum class Ending : uint8_t { kClosed, kReset, kStillOpen, kRefused, kUnanswered };

// What one connection carries. Sizes are payload bytes.
struct Talk {
  uint16_t port = 443;
  // Zeek's name for the application protocol.
  std::string_view service = "ssl";
  Transport transport = Transport::kTcp;
  double seconds = 0.2;
  double sent = 0;
  double received = 0;
  // The duration and the sizes above are medians of log-normal draws with this sigma.
  double spread = 0;
  Ending ending = Ending::kClosed;

  bool failed() const { return ending == Ending::kRefused || ending == Ending::kUnanswered; }
};

struct Connection {
  // In seconds since the logs began, like every time in this folder.
  double start = 0;
  uint64_t id = 0;
  std::string client;
  uint16_t client_port = 0;
  std::string server;
  Talk talk;
  bool attack = false;
};

enum class RecordType : uint8_t { kA = 1, kTxt = 16, kAaaa = 28 };

struct Lookup {
  std::string name;
  RecordType type = RecordType::kA;
  // Empty if there is no such name.
  std::string answer;
  double ttl_seconds = 0;
};

// As in Zeek, a connection's row is written when the connection ends.
class ZeekLogs {
 public:
  static absl::StatusOr<ZeekLogs> Create(const std::string& folder, Time origin);

  void Add(const Connection& connection);
  // These describe a connection that is also given to Add.
  void AddLookup(const Connection& connection, const Lookup& lookup);
  void AddTls(const Connection& connection, std::string_view name);
  void AddHttp(const Connection& connection, std::string_view name);

  // The caller promises that no connection that starts before `now` is still to come.
  void WriteUntil(double now);
  // Writes the rest, and gives the logs their names.
  absl::Status Commit();

  int64_t flows() const { return flows_; }

 private:
  struct Log {
    std::unique_ptr<DraftFile> file;
    // Rows by the time at which they are due.
    std::multimap<double, std::string> waiting;
  };
  enum LogIndex : uint8_t { kConn, kDns, kSsl, kHttp, kLogCount };

  explicit ZeekLogs(Time origin) : origin_(origin) {}
  void AddRow(LogIndex log, double due, const Connection& connection, std::string_view rest);

  Time origin_;
  std::array<Log, kLogCount> logs_;
  int64_t flows_ = 0;
};

}  // namespace driftgate::synth
