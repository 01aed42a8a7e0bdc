#include "tools/synth/office/zeek_logs.h"

#include <limits>

namespace driftgate::synth {
namespace {

// The columns after those that name the connection, in the order of ZeekLogs::LogIndex.
struct LogLayout {
  std::string_view path;
  std::string_view fields;
  std::string_view types;
};
constexpr LogLayout kLayouts[] = {
    {"conn",
     "proto\tservice\tduration\torig_bytes\tresp_bytes\tconn_state\tmissed_bytes\thistory\t"
     "orig_pkts\torig_ip_bytes\tresp_pkts\tresp_ip_bytes\tlabel",
     "enum\tstring\tinterval\tcount\tcount\tstring\tcount\tstring\t"
     "count\tcount\tcount\tcount\tstring"},
    {"dns", "proto\tquery\tqtype\tqtype_name\trcode\trcode_name\tanswers\tTTLs",
     "enum\tstring\tcount\tstring\tcount\tstring\tvector[string]\tvector[interval]"},
    {"ssl", "version\tserver_name\testablished", "string\tstring\tbool"},
    {"http", "method\thost\turi\tresponse_body_len\tstatus_code",
     "string\tstring\tstring\tcount\tcount"},
};

// How a connection looked on the wire.
struct Wire {
  std::string_view proto;
  std::string_view state;
  std::string_view history;
  int64_t packets_sent;
  int64_t packets_received;
  int64_t header_bytes;
};

int64_t Segments(double bytes) { return (static_cast<int64_t>(bytes) + 1399) / 1400; }

Wire TcpWire(const Talk& talk) {
  if (talk.ending == Ending::kUnanswered) return {"tcp", "S0", "S", 3, 0, 40};
  if (talk.ending == Ending::kRefused) return {"tcp", "REJ", "Sr", 1, 1, 20};
  // A SYN scan found an open port.
  if (talk.sent == 0 && talk.ending == Ending::kReset) return {"tcp", "RSTO", "ShR", 2, 1, 20};
  // Each side acknowledges every second segment, and an idle connection is kept alive.
  const int64_t control = 3 + static_cast<int64_t>(talk.seconds / 120);
  const int64_t sent = control + 1 + Segments(talk.sent) + Segments(talk.received) / 2;
  const int64_t received = control + Segments(talk.received) + Segments(talk.sent) / 2;
  if (talk.ending == Ending::kReset) return {"tcp", "RSTO", "ShADadR", sent, received, 20};
  if (talk.ending == Ending::kStillOpen) return {"tcp", "S1", "ShADad", sent, received, 20};
  return {"tcp", "SF", "ShADadFf", sent, received, 20};
}

Wire WireOf(const Talk& talk) {
  if (talk.transport == Transport::kTcp) return TcpWire(talk);
  const int64_t sent = Segments(talk.sent);
  const int64_t received = Segments(talk.received);
  if (talk.transport == Transport::kIcmp) return {"icmp", "OTH", "-", sent, received, 8};
  if (talk.failed()) return {"udp", "S0", "D", sent, 0, 8};
  return {"udp", "SF", "Dd", sent, received, 8};
}

std::string_view NameOf(RecordType type) {
  if (type == RecordType::kA) return "A";
  return type == RecordType::kAaaa ? "AAAA" : "TXT";
}

}  // namespace

absl::StatusOr<ZeekLogs> ZeekLogs::Create(const std::string& folder, Time origin) {
  ZeekLogs logs(origin);
  for (size_t index = 0; index < kLogCount; ++index) {
    const LogLayout& layout = kLayouts[index];
    ASSIGN_OR_RETURN(logs.logs_[index].file,
                     DraftFile::Create(fmt::format("{}/{}.log", folder, layout.path)));
    logs.logs_[index].file->Write(fmt::format(
        "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\t{}\n"
        "#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\t{}\n"
        "#types\ttime\tstring\taddr\tport\taddr\tport\t{}\n",
        layout.path, layout.fields, layout.types));
  }
  return logs;
}

void ZeekLogs::Add(const Connection& connection) {
  const Talk& talk = connection.talk;
  const Wire wire = WireOf(talk);
  const bool ipv6 = connection.client.find(':') != std::string::npos;
  const int64_t headers = wire.header_bytes + (ipv6 ? 40 : 20);
  const auto sent = static_cast<int64_t>(talk.sent);
  const auto received = static_cast<int64_t>(talk.received);
  AddRow(kConn, connection.start + talk.seconds, connection,
         fmt::format("{}\t{}\t{:.6f}\t{}\t{}\t{}\t0\t{}\t{}\t{}\t{}\t{}\t{}", wire.proto,
                     sent > 0 ? talk.service : "-", talk.seconds, sent, received, wire.state,
                     wire.history, wire.packets_sent, sent + wire.packets_sent * headers,
                     wire.packets_received, received + wire.packets_received * headers,
                     connection.attack ? "attack" : "benign"));
  ++flows_;
}

void ZeekLogs::AddLookup(const Connection& connection, const Lookup& lookup) {
  const std::string reply = lookup.answer.empty() ? "3\tNXDOMAIN\t-\t-"
                                                  : fmt::format("0\tNOERROR\t{}\t{:.6f}",
                                                                lookup.answer, lookup.ttl_seconds);
  AddRow(kDns, connection.start, connection,
         fmt::format("udp\t{}\t{}\t{}\t{}", lookup.name, static_cast<int>(lookup.type),
                     NameOf(lookup.type), connection.talk.failed() ? "-\t-\t-\t-" : reply));
}

void ZeekLogs::AddTls(const Connection& connection, std::string_view name) {
  AddRow(kSsl, connection.start, connection, fmt::format("TLSv13\t{}\tT", name));
}

void ZeekLogs::AddHttp(const Connection& connection, std::string_view name) {
  AddRow(kHttp, connection.start, connection,
         fmt::format("GET\t{}\t/\t{}\t200", name, static_cast<int64_t>(connection.talk.received)));
}

void ZeekLogs::AddRow(LogIndex log, double due, const Connection& connection,
                      std::string_view rest) {
  const int64_t micros = (origin_ + FromSeconds(connection.start)).time_since_epoch().count();
  logs_[log].waiting.emplace(
      due, fmt::format("{}.{:06}\tC{:016x}\t{}\t{}\t{}\t{}\t{}\n", micros / 1'000'000,
                       micros % 1'000'000, connection.id, connection.client, connection.client_port,
                       connection.server, connection.talk.port, rest));
}

void ZeekLogs::WriteUntil(double now) {
  for (Log& log : logs_) {
    while (!log.waiting.empty() && log.waiting.begin()->first < now) {
      log.file->Write(log.waiting.extract(log.waiting.begin()).mapped());
    }
  }
}

absl::Status ZeekLogs::Commit() {
  WriteUntil(std::numeric_limits<double>::infinity());
  for (Log& log : logs_) RETURN_IF_ERROR(log.file->Commit());
  return absl::OkStatus();
}

}  // namespace driftgate::synth
