#include "lib/ingest/formats/netflow/decoder.h"

#include <algorithm>

#include "lib/ingest/formats/netflow/framing.h"
#include "lib/ingest/formats/netflow/sflow.h"

namespace driftgate {
namespace {

// NetFlow v9 numbers its scopes apart from its fields, so they are filed under a number that no
// enterprise has.
constexpr uint32_t kScopeEnterprise = UINT32_MAX;
constexpr size_t kMaxSamplingWarnings = 32;

Time TimeAt(Bytes message, size_t at) { return Time(std::chrono::seconds(Read32(message, at))); }

bool IsPadding(Bytes bytes) {
  return std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; });
}

size_t ShortestRecord(const ExportTemplate& layout) {
  size_t size = 0;
  for (const TemplateField& field : layout.fields)
    size += field.length == TemplateField::kVariable ? 1 : field.length;
  return size;
}

// Whether records of `layout` fill the set, but for padding.
bool FillsSet(const ExportTemplate& layout, Bytes set) {
  const auto is_variable = [](const auto& field) {
    return field.length == TemplateField::kVariable;
  };
  const Bytes rest = set.last(set.size() % ShortestRecord(layout));
  return std::ranges::any_of(layout.fields, is_variable) || rest.size() < 4 ||
         (rest.size() < 8 && IsPadding(rest));
}

}  // namespace

void ExportDecoder::Decode(Bytes message, const Endpoint& exporter, std::optional<Time> arrival) {
  domain_ = {.exporter = exporter.address, .port = exporter.port};
  records_ = 0;
  if (BeginsWithSflow(message)) return DecodeSflow(message, arrival);
  if (!BeginsWithExport(message))
    return Skip("not_an_export", "a message is not NetFlow v5, NetFlow v9, IPFIX or sFlow v5");
  domain_.version = Read16(message, 0);
  const size_t header = ExportHeaderBytes(domain_.version);
  const bool ipfix = domain_.version == kIpfix;
  clock_ = {.exported = TimeAt(message, ipfix ? 4 : 8)};
  if (!ipfix) clock_.uptime_ms = Read32(message, 4);
  if (domain_.version == kNetflow5) clock_.exported += Duration(Read32(message, 12) / 1000);
  clock_.now = arrival.value_or(clock_.exported);
  pairer_.AdvanceTo(clock_.now);

  if (domain_.version == kNetflow5) {
    domain_.id = Read16(message, 20);  // The engine, which numbers its own records.
    DecodeNetflow5(message);
  } else {
    domain_.id = Read32(message, header - 4);
    if (ipfix) message = message.first(std::min(message.size(), ExportSize(message)));
    DecodeSets(message.subspan(header));
  }
  // Version 9 numbers messages, and the others records.
  if (arrival)
    CheckSequence(Read32(message, header - 8), domain_.version == kNetflow9 ? 1 : records_);
}

void ExportDecoder::DecodeSflow(Bytes message, std::optional<Time> arrival) {
  const SflowDatagram datagram = ParseSflow(message);
  if (!IsPadding(datagram.agent.bytes())) domain_.exporter = datagram.agent;
  domain_.id = datagram.sub_agent;
  if (datagram.size == 0) Skip("malformed_set", "an sFlow sample does not fit its datagram");
  if (arrival) {
    CheckSequence(datagram.sequence, 1);
  } else if (report_.adjusted.Add("time_taken_from_uptime")) {
    Warn(
        "sFlow has no dates, so the agent's uptime is counted from 1970; a capture has real times");
  }
  const Time now = arrival.value_or(Time(std::chrono::milliseconds(datagram.uptime_ms)));
  pairer_.AdvanceTo(now);
  for (const auto& [rate, skip, packet] : datagram.samples) {
    if (!skip.empty()) {
      report_.skipped.Add(skip);
      continue;
    }
    if (rate > 1) ReportSampling(rate);
    pairer_.Add({.exporter = domain_.exporter,
                 .ends = {packet.from, packet.to},
                 .sent = {Traffic{1, packet.ip_bytes, packet.tcp_flags}, Traffic()},
                 .proto = packet.proto,
                 .start = now,
                 .end = now,
                 .is_sampled = rate != 1,
                 .is_one_packet = true},
                now);
  }
}

void ExportDecoder::CheckSequence(uint32_t number, std::optional<uint32_t> step) {
  const Sequence* last = sequences_.Find(domain_);
  // A number that goes back is a restart, or a message that was overtaken. Some exporters count a
  // message's own records in its number.
  if (last != nullptr && last->step && step &&
      std::cmp_greater(static_cast<int32_t>(number - last->number), std::max(*last->step, *step)) &&
      report_.adjusted.Add("sequence_gap"))
    Warn("its sequence numbers have a gap, so messages were lost on the way or in a full buffer");
  sequences_.Put(domain_, {number, step}, ExportTemplates::kMaxTemplates);
}

void ExportDecoder::DecodeNetflow5(Bytes message) {
  const size_t size = ExportSize(message);
  if (message.size() < size) Skip("malformed_set", "a message has fewer records than it says");
  const Bytes records =
      message.first(std::min(size, message.size())).subspan(ExportHeaderBytes(kNetflow5));
  DecodeRecords(Netflow5Template(), records, {.sampling = Read16(message, 22) & 0x3fffU});
}

void ExportDecoder::DecodeSets(Bytes sets) {
  const uint16_t template_set = TemplateSetId(domain_.version);
  // Some exporters fill every datagram up with zeros.
  while (!IsPadding(sets)) {
    const size_t size = sets.size() < kSetHeaderBytes ? 0 : Read16(sets, 2);
    if (size < kSetHeaderBytes || size > sets.size()) {
      return Skip(
          "malformed_set",
          "a set does not fit its message; a capture needs whole packets, as from tcpdump -s 0");
    }
    const uint16_t id = Read16(sets, 0);
    const Bytes set = sets.first(size).subspan(kSetHeaderBytes);
    sets = sets.subspan(size);
    if (id == template_set || id == template_set + 1) {
      DecodeTemplates(set, id != template_set);
    } else {
      DecodeData(id, set);
    }
  }
}

void ExportDecoder::DecodeData(uint16_t id, Bytes set) {
  const ExportTemplate* layout = templates_.Find(domain_, id);
  if (layout == nullptr) {
    layout = templates_.FindOnAnyPort(domain_, id);
    // It may be that of another exporter behind the same address.
    if (layout != nullptr && !FillsSet(*layout, set)) layout = nullptr;
  }
  if (layout != nullptr) return DecodeRecords(*layout, set, templates_.OptionsOf(domain_));
  records_.reset();
  if (report_.skipped.Add("set_without_template")) {
    Warn(fmt::format("data came before template {} of domain {}, and is skipped until it comes", id,
                     domain_.id));
  }
}

void ExportDecoder::DecodeTemplates(Bytes set, bool is_options) {
  while (set.size() >= 4 && !IsPadding(set)) {
    const uint16_t id = Read16(set, 0);
    if (DecodeTemplate(set, is_options)) continue;
    // Its records would be misread by the template that it was meant to replace.
    templates_.Forget(domain_, id);
    return Skip("malformed_template", "a template is cut short, empty or has over 512 fields");
  }
}

bool ExportDecoder::DecodeTemplate(Bytes& set, bool is_options) {
  const bool ipfix = domain_.version == kIpfix;
  const uint16_t id = Read16(set, 0);
  size_t count = Read16(set, 2);
  if (ipfix && count == 0) {
    // A withdrawal, which RFC 7011 has a collector ignore over UDP.
    set = set.subspan(4);
    return true;
  }
  size_t at = is_options ? 6 : 4;
  if (id < kFirstDataSet || set.size() < at) return false;
  size_t scopes = 0;
  if (is_options && !ipfix) {
    // These two are lengths in bytes.
    scopes = count / 4;
    count = scopes + Read16(set, 4) / 4;
  }
  if (count > ExportTemplate::kMaxFields) return false;

  ExportTemplate layout{.is_options = is_options};
  for (size_t i = 0; i < count; ++i, at += 4) {
    if (set.size() < at + 4) return false;
    TemplateField field{i < scopes ? kScopeEnterprise : 0, Read16(set, at), Read16(set, at + 2)};
    if (ipfix && (field.element & 0x8000) != 0) {
      at += 4;
      if (set.size() < at + 4) return false;
      field.element &= 0x7fff;
      field.enterprise = Read32(set, at);
    }
    if (field.length > 0) layout.fields.push_back(field);
  }
  if (layout.fields.empty()) return false;
  set = set.subspan(at);
  if (templates_.Define(domain_, id, std::move(layout))) report_.adjusted.Add("template_evicted");
  return true;
}

void ExportDecoder::DecodeRecords(const ExportTemplate& layout, Bytes set, DomainOptions options) {
  // Anything shorter than a record is padding.
  for (const size_t shortest = ShortestRecord(layout); set.size() >= shortest;) {
    if (!fields_.Read(layout, set)) return Skip("malformed_set", "a record overruns its set");
    if (records_) ++*records_;
    if (layout.is_options) {
      fields_.Update(options);
      templates_.SetOptions(domain_, options);
    } else {
      AddRecord(options);
    }
  }
}

void ExportDecoder::AddRecord(DomainOptions& domain_options) {
  // A rate or a boot time in a flow's record holds for that record alone.
  DomainOptions options = domain_options;
  fields_.Update(options);
  if (options.post_counts_are_replies &&
      !std::exchange(domain_options.post_counts_are_replies, true))
    templates_.SetOptions(domain_, domain_options);
  ExportClock clock = clock_;
  // An IPFIX header has no uptime.
  if (!clock.uptime_ms && options.boot_epoch_ms) {
    const uint64_t exported_ms = clock.exported.time_since_epoch() / std::chrono::milliseconds(1);
    clock.uptime_ms = exported_ms - *options.boot_epoch_ms;
  }
  ExportRecord record{.exporter = domain_.exporter, .is_sampled = options.sampling > 1};
  const std::string_view skip = fields_.ToRecord(clock, options, report_.adjusted, record);
  if (skip == kConnectionCreated) {
    report_.skipped.Add(skip);
    return;
  }
  if (!skip.empty())
    return Skip(skip, "a record lacks addresses, protocol, ports or traffic, and is no flow");
  if (!record.sent[0].packets && report_.adjusted.Add("packets_estimated")) {
    Warn("records count no packets, so the features take the fewest that could carry the bytes");
  }
  if (options.sampling > 1) ReportSampling(options.sampling);
  pairer_.Add(record, clock.now);
}

void ExportDecoder::ReportSampling(uint64_t sampling) {
  report_.adjusted.Add("sampled_record");
  const std::pair rate(domain_.exporter, sampling);
  if (sampled_.size() == kMaxSamplingWarnings || std::ranges::count(sampled_, rate) > 0) return;
  sampled_.push_back(rate);
  Warn(fmt::format(
      "1 in {} packets is sampled, which weakens the behaviours beacon, guessing, retrying and "
      "long-connection; counts are not scaled, so use a model that was trained at this rate",
      sampling));
}

void ExportDecoder::Skip(std::string_view reason, std::string_view explanation) {
  if (report_.skipped.Add(reason)) Warn(explanation);
}

void ExportDecoder::Warn(std::string_view text) {
  std::string place = name_.empty() ? "" : name_ + ": ";
  if (!domain_.exporter.empty()) place += fmt::format("exporter {}: ", domain_.exporter.ToString());
  report_.warnings.push_back(place.append(text));
}

}  // namespace driftgate
