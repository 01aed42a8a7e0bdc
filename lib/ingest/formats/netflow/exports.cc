#include "lib/ingest/formats/netflow/exports.h"

#include <vector>

#include "lib/capture/duplicates.h"
#include "lib/capture/packet_reader.h"
#include "lib/capture/reassembly.h"
#include "lib/ingest/formats/netflow/decoder.h"
#include "lib/ingest/formats/netflow/framing.h"
#include "lib/ingest/formats/netflow/sflow.h"

namespace driftgate {

struct ExportHistory {
  explicit ExportHistory(ReadReport& report)
      : pairer({}, report), decoder("", templates, pairer, report) {}

  ExportTemplates templates;
  RecordPairer pairer;
  ExportDecoder decoder;
  int64_t flows_given = 0;
};

namespace {

class ExportSource : public FlowSource {
 public:
  ExportSource(std::shared_ptr<ExportHistory> history, bool more_follow)
      : history_(std::move(history)), more_follow_(more_follow) {}

  const v1::FeatureSchema& schema() const final { return schema_; }

  absl::Status Read(FlowBatch& batch, size_t limit) final {
    while (!batch.full(limit)) {
      if (history_->pairer.Take(batch)) {
        batch.record(batch.size() - 1).source_id = std::to_string(++history_->flows_given);
        continue;
      }
      if (ending_) return *ending_;
      ending_ = DecodeNext(history_->decoder);
      if (ending_ && !(more_follow_ && ending_->ok())) history_->pairer.Flush();
    }
    return absl::OkStatus();
  }

 private:
  // Returns how the file ended, if it has.
  virtual std::optional<absl::Status> DecodeNext(ExportDecoder& decoder) = 0;

  const v1::FeatureSchema schema_ = ExportSchema();
  std::shared_ptr<ExportHistory> history_;
  const bool more_follow_;
  std::optional<absl::Status> ending_;
};

// Exports are recognised by their content, on any UDP port.
class CapturedExports final : public ExportSource {
 public:
  CapturedExports(PacketReader reader, std::shared_ptr<ExportHistory> history, bool more_follow,
                  ReadReport& report)
      : ExportSource(std::move(history), more_follow),
        reader_(std::move(reader)),
        fragments_(report.skipped),
        report_(report) {}

 private:
  std::optional<absl::Status> DecodeNext(ExportDecoder& decoder) override {
    Packet packet;
    const PacketReader::Result result = reader_.Next(packet, report_);
    if (result == PacketReader::Result::kNothing) {
      fragments_.Flush();
      return reader_.status();
    }
    if (result == PacketReader::Result::kSkipped) return std::nullopt;
    if (duplicates_.IsCopy(packet)) {
      report_.skipped.Add("duplicate_packet");
    } else if (packet.proto != kUdp) {
      report_.skipped.Add("not_an_export");
    } else if (const auto whole = packet.fragment ? fragments_.Add(packet) : packet) {
      decoder.Decode(whole->payload, whole->from, whole->time);
    }
    return std::nullopt;
  }

  PacketReader reader_;
  DuplicateFilter duplicates_;
  UdpReassembler fragments_;
  ReadReport& report_;
};

class MessageFile final : public ExportSource {
 public:
  MessageFile(File file, std::shared_ptr<ExportHistory> history, bool more_follow)
      : ExportSource(std::move(history), more_follow), file_(std::move(file)) {}

 private:
  // The longest message, and enough of the next to see where it ends.
  static constexpr size_t kLookAhead = kMaxExportBytes + kSetHeaderBytes;

  std::optional<absl::Status> DecodeNext(ExportDecoder& decoder) override {
    if (rest_.size() < kLookAhead && std::feof(file_.get()) == 0) Refill();
    if (std::ferror(file_.get()) != 0) return FileError("read", "the messages");
    if (rest_.empty()) return absl::OkStatus();
    if (offset_ == 0) is_sflow_ = BeginsWithSflow(rest_);
    if (is_sflow_) return DecodeNextSflow(decoder);
    // Zeros fill some exporters' datagrams. A message, too, begins with one.
    if (rest_[0] == 0 && (rest_.size() == 1 || rest_[1] == 0)) return Consume(1);
    if (!BeginsWithExport(rest_)) {
      return DataLoss("byte {} begins no NetFlow v5, NetFlow v9 or IPFIX message", offset_);
    }
    const size_t size = ExportSize(rest_);
    if (size > kMaxExportBytes) {
      return DataLoss("the message at byte {} is over the limit of {} bytes", offset_,
                      kMaxExportBytes);
    }
    decoder.Decode(rest_.first(std::min(size, rest_.size())), {}, std::nullopt);
    if (size > rest_.size()) return DataLoss("the message at byte {} is cut short", offset_);
    return Consume(size);
  }

  std::optional<absl::Status> DecodeNextSflow(ExportDecoder& decoder) {
    if (!BeginsWithSflow(rest_)) return DataLoss("byte {} begins no sFlow v5 datagram", offset_);
    const Bytes most = rest_.first(std::min(rest_.size(), kMaxExportBytes));
    const size_t size = ParseSflow(most).size;
    decoder.Decode(most, {}, std::nullopt);
    if (size == 0) return DataLoss("the message at byte {} is cut short", offset_);
    return Consume(size);
  }

  std::nullopt_t Consume(size_t size) {
    rest_ = rest_.subspan(size);
    offset_ += size;
    return std::nullopt;
  }

  void Refill() {
    const size_t kept = rest_.size();
    std::ranges::copy(rest_, buffer_.begin());
    const size_t added = std::fread(&buffer_[kept], 1, buffer_.size() - kept, file_.get());
    rest_ = Bytes(buffer_).first(kept + added);
  }

  File file_;
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(4 * kLookAhead);
  // The part of `buffer_` that is still to decode, and its place in the file.
  Bytes rest_;
  size_t offset_ = 0;
  // Decided once, since fill before a NetFlow v5 message looks like sFlow.
  bool is_sflow_ = false;
};

}  // namespace

bool LooksLikeExports(std::string_view head) {
  return BeginsWithExport(BytesOf(head)) || BeginsWithSflow(BytesOf(head));
}

absl::StatusOr<std::unique_ptr<FlowSource>> OpenExports(ExportFile input,
                                                        std::shared_ptr<ExportHistory>& history,
                                                        ReadReport& report) {
  if (!history) history = std::make_shared<ExportHistory>(report);
  history->decoder.set_name(std::move(input.name));
  if (!input.is_capture)
    return std::make_unique<MessageFile>(std::move(input.file), history, input.more_follow);
  ASSIGN_OR_RETURN(PacketReader reader, PacketReader::OpenFile(ReadingOf(std::move(input.file))));
  return std::make_unique<CapturedExports>(std::move(reader), history, input.more_follow, report);
}

}  // namespace driftgate
