#include "lib/ingest/formats/zeek_rows.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "lib/base/text.h"
#include "lib/ingest/formats/zeek_plain_row.h"
#include "lib/ingest/tables/outcomes.h"

namespace driftgate {
namespace {

// The scripts that list open connections wait for at least this long.
constexpr Duration kShortestListed = std::chrono::minutes(1);

bool NamesListing(std::string_view name) {
  return name.find("open_conn") != std::string_view::npos ||
         name.find("conn_long") != std::string_view::npos;
}

// Capitals are the originator's: S or Q a SYN, H a SYN-ACK, A an ACK, D data, F a FIN, R a reset,
// and C a packet with a wrong checksum, whose flags Zeek does not look at.
v1::Outcome OutcomeOfHistory(std::string_view history) {
  const auto bits_of = [](std::string_view letters) {
    uint64_t bits = 0;
    for (const char letter : letters) bits |= uint64_t{letter >> 6 == 1} << (letter & 63);
    return bits;
  };
  const auto has = [&, seen = bits_of(history)](std::string_view any) {
    return (seen & bits_of(any)) != 0;
  };
  if (has("h")) return v1::OUTCOME_ANSWERED;
  if (has("SQ")) {
    if (has("Aadf")) return v1::OUTCOME_ANSWERED;
  } else if (!history.starts_with('C') || has("HADFRadf")) {
    return v1::OUTCOME_MIDSTREAM;
  }
  return has("r") ? v1::OUTCOME_REFUSED : v1::OUTCOME_UNANSWERED;
}

bool IsUnset(std::string_view text) {
  return text.empty() || text == "-" || text == "(empty)" || text == "null";
}

// Zeek writes a byte that is not printable as \xNN.
std::string WithoutHexEscapes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    auto byte = static_cast<uint8_t>(text.front());
    uint8_t escaped = 0;
    const bool is_escape =
        text.size() >= 4 && text.starts_with("\\x") &&
        std::from_chars(text.data() + 2, text.data() + 4, escaped, 16).ptr == text.data() + 4;
    bytes.push_back(static_cast<char>(is_escape ? escaped : byte));
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return bytes;
}

}  // namespace

[[gnu::flatten]] v1::Outcome OutcomeOfConnection(std::string_view history, std::string_view state) {
  return IsUnset(history) ? OutcomeOfState(state) : OutcomeOfHistory(history);
}

ZeekRows::ZeekRows(LogDecoder decoder, const InputOptions& options, const std::string& file)
    : decoder_(std::move(decoder)),
      wants_names_(options.sightings),
      named_as_listing_(NamesListing(std::filesystem::path(file).filename().native())) {
  constexpr std::array<std::string_view, kNames> kFieldNames = {
      "ts",         "id.orig_h",     "id.orig_p",     "id.resp_h",
      "id.resp_p",  "proto",         "orig_pkts",     "orig_ip_bytes",
      "resp_pkts",  "resp_ip_bytes", "duration",      "uid",
      "ip_proto",   "conn_state",    "history",       "local_orig",
      "local_resp", "label",         "detailedlabel", "detailed-label",
      "_path",      "query",         "qtype",         "rcode",
      "answers",    "server_name",   "host",          "uri"};
  for (size_t i = 0; i < kNames; ++i) fields_[i].name = kFieldNames[i];
  if (!options.csv.label_column.empty()) fields_[kLabel].name = options.csv.label_column;
  if (!options.csv.family_column.empty()) fields_[kFamily].name = options.csv.family_column;
}

bool ZeekRows::IsListing(std::string_view path) const {
  return path.empty() ? named_as_listing_ : NamesListing(path);
}

void ZeekRows::NoteConnections(std::string_view path) {
  Note(IsListing(path) ? FileContent::kOpenConnections : FileContent::kFlows);
}

void ZeekRows::Note(FileContent content) {
  const bool is_mixed = content_ != FileContent::kOtherLog && content_ != content;
  content_ = is_mixed ? FileContent::kFlows : content;
}

absl::Status ZeekRows::AddConnection(std::string_view path, FlowRecord& flow, FlowBatch& batch) {
  flow.start = decoder_.Instant(fields_[kTs]);
  // Zeek leaves out the duration of a connection that has none.
  flow.end = IsMissing(fields_[kDuration].text) ? flow.start : decoder_.After(fields_[kDuration]);
  flow.src_ip = decoder_.Address(fields_[kOrigH]);
  flow.dest_ip = decoder_.Address(fields_[kRespH]);
  ReadProtocol(flow);
  flow.packets_fwd = decoder_.Count(fields_[kOrigPkts]);
  flow.packets_bwd = decoder_.Count(fields_[kRespPkts]);
  flow.bytes_fwd = decoder_.Count(fields_[kOrigIpBytes]);
  flow.bytes_bwd = decoder_.Count(fields_[kRespIpBytes]);
  if (flow.proto == kTcp)
    flow.outcome = OutcomeOfConnection(fields_[kHistory].text, fields_[kConnState].text);
  flow.src_local = IsZeekTrue(fields_[kLocalOrig].text);
  flow.dest_local = IsZeekTrue(fields_[kLocalResp].text);
  if (!IsMissing(fields_[kUid].text)) AssignText(fields_[kUid].text, flow.source_id);
  if (!fields_[kLabel].text.empty() && !decoder_.spoiled()) {
    const Name family = fields_[kFamily].text.empty() ? kFamilyOfIot23 : kFamily;
    decoder_.rows().Label(fields_[kLabel].text, fields_[family].text, flow);
  }
  ASSIGN_OR_RETURN(const bool is_sound, decoder_.Finish());
  if (is_sound) AddOnce(!lists_open_ && IsListing(path), flow, batch);
  return absl::OkStatus();
}

bool ZeekRows::AddPlainConnection(PlainConnRow& plain, std::string_view line, FlowBatch& batch) {
  const size_t row = batch.Add();
  FlowRecord& flow = batch.record(row);
  if (!plain.Read(line, flow) || (!open_.empty() && open_.Has(flow.source_id))) {
    batch.Resize(row);
    return false;
  }
  if (!plain[kLabel].empty())
    decoder_.rows().Label(plain[kLabel], plain[plain[kFamily].empty() ? kFamilyOfIot23 : kFamily],
                          flow);
  if (!decoder_.rows().runs_ahead()) NoteClosed(flow);
  decoder_.ComputeFeatures(batch, row);
  return true;
}

void ZeekRows::NoteClosed(const FlowRecord& flow) {
  if (*flow.end - *flow.start >= kShortestListed) closed_.Add(StableHash(flow.source_id));
}

bool ZeekRows::Admit(const FlowRecord* flow, FlowBatch& /*batch*/) {
  if (flow == nullptr) return true;
  if (!open_.empty() && open_.Has(flow->source_id)) return false;
  NoteClosed(*flow);
  return true;
}

void ZeekRows::AddOnce(bool is_listing, const FlowRecord& flow, FlowBatch& batch) {
  if (is_listing && (decoder_.rows().Defer() || closed_.Has(StableHash(flow.source_id)))) return;
  if (!is_listing && !decoder_.rows().runs_ahead()) NoteClosed(flow);
  if (!is_listing && open_.empty()) {
    decoder_.Add(flow, batch);
  } else if (const auto due = is_listing ? open_.List(flow) : open_.Close(flow)) {
    decoder_.Add(*due, batch);
  }
}

void ZeekRows::Flush(FlowBatch& batch, size_t limit) {
  while (!batch.full(limit)) {
    const std::optional<FlowRecord> news = open_.TakeNews();
    if (!news) return;
    decoder_.rows().Adjust("still_open");
    decoder_.Add(*news, batch);
  }
}

std::string ZeekRows::SaveOpen() const { return open_.Save().SerializeAsString(); }

void ZeekRows::RestoreOpen(std::string_view saved) {
  if (internal::OpenConnectionList list; list.ParseFromString(std::string(saved)))
    open_.Restore(list);
}

void ZeekRows::ReadProtocol(FlowRecord& flow) {
  const bool other = fields_[kProto].text == "unknown_transport";
  flow.proto = ParseProtocol(fields_[other ? kIpProto : kProto].text);
  if (!flow.proto && !other) decoder_.Reject(fields_[kProto], "a protocol");
  if (flow.proto == kIcmp && flow.src_ip.bytes().size() == 16) flow.proto = kIcmp6;
  if (IsIcmp(flow)) {
    decoder_.IcmpPorts(decoder_.Count(fields_[kOrigP], UINT8_MAX),
                       decoder_.Count(fields_[kRespP], UINT8_MAX));
  } else if (!other) {
    decoder_.Ports(fields_[kOrigP], fields_[kRespP]);
  }
}

void ZeekRows::AddName(v1::NameSource source, FlowBatch& batch) {
  const bool is_lookup = source == v1::NAME_SOURCE_DNS;
  const Name field = is_lookup ? kQuery : source == v1::NAME_SOURCE_TLS ? kServerName : kHost;
  // The dns log also has NetBIOS's name service.
  if (IsUnset(fields_[field].text) || (is_lookup && fields_[kRespP].text == "137")) return;
  std::optional<std::string> name = CleanName(WithoutHexEscapes(fields_[field].text));
  if (!name) return;
  NameSighting seen{.source = source,
                    .time = decoder_.Instant(fields_[kTs]),
                    .client = decoder_.Address(fields_[kOrigH]),
                    .name = *std::move(name)};
  const IpAddress server = decoder_.Address(fields_[kRespH]);
  if (is_lookup) {
    seen.resolver = server;
    if (!IsUnset(fields_[kQtype].text))
      seen.query_type = decoder_.Count(fields_[kQtype], UINT16_MAX);
    seen.no_such_name = fields_[kRcode].text == "3";
    AddAddresses(Answers(), seen);
  } else {
    seen.addresses = {server};
  }
  if (!decoder_.spoiled()) batch.Note(std::move(seen));
}

}  // namespace driftgate
