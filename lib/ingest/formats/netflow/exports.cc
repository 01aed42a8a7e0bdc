#include "lib/ingest/formats/netflow/exports.h"

#include <vector>

#include "lib/capture/packet_reader.h"
#include "lib/ingest/formats/netflow/decoder.h"
#include "lib/ingest/formats/netflow/framing.h"

namespace driftgate {
namespace {

class ExportSource : public FlowSource {
 public:
  ExportSource(const std::string& name, std::shared_ptr<ExportTemplates> templates,
               ReadReport& report)
      : templates_(std::move(templates)),
        pairer_({}, report.adjusted),
        decoder_(name, *templates_, pairer_, report) {}

  const v1::FeatureSchema& schema() const final { return schema_; }

  absl::Status Read(FlowBatch& batch, size_t limit) final {
    while (!batch.full(limit)) {
      if (pairer_.Take(batch)) {
        batch.record(batch.size() - 1).source_id = std::to_string(++flows_);
        continue;
      }
      if (ending_) return *ending_;
      ending_ = DecodeNext(decoder_);
      if (ending_) pairer_.Flush();
    }
    return absl::OkStatus();
  }

 private:
  // Returns how the file ended, if it has.
  virtual std::optional<absl::Status> DecodeNext(ExportDecoder& decoder) = 0;

  const v1::FeatureSchema schema_ = ExportSchema();
  std::shared_ptr<ExportTemplates> templates_;
  RecordPairer pairer_;
  ExportDecoder decoder_;
  int64_t flows_ = 0;
  std::optional<absl::Status> ending_;
};

// Exports are recognised by their content, on any UDP port.
class CapturedExports final : public ExportSource {
 public:
  CapturedExports(PacketReader reader, const std::string& name,
                  std::shared_ptr<ExportTemplates> templates, ReadReport& report)
      : ExportSource(name, std::move(templates), report),
        reader_(std::move(reader)),
        report_(report) {}

 private:
  std::optional<absl::Status> DecodeNext(ExportDecoder& decoder) override {
    Packet packet;
    const PacketReader::Result result = reader_.Next(packet, report_);
    if (result == PacketReader::Result::kNothing) return reader_.status();
    if (result == PacketReader::Result::kSkipped) return std::nullopt;
    if (packet.proto == kUdp && (!packet.fragment || packet.fragment->is_first)) {
      decoder.Decode(packet.payload, packet.from.address, packet.time);
    } else {
      report_.skipped.Add("not_an_export");
    }
    return std::nullopt;
  }

  PacketReader reader_;
  ReadReport& report_;
};

class MessageFile final : public ExportSource {
 public:
  MessageFile(File file, const std::string& name, std::shared_ptr<ExportTemplates> templates,
              ReadReport& report)
      : ExportSource(name, std::move(templates), report), file_(std::move(file)) {}

 private:
  // The longest message, and enough of the next to see where it ends.
  static constexpr size_t kLookAhead = kMaxExportBytes + kSetHeaderBytes;

  std::optional<absl::Status> DecodeNext(ExportDecoder& decoder) override {
    if (rest_.size() < kLookAhead && std::feof(file_.get()) == 0) Refill();
    if (std::ferror(file_.get()) != 0) return FileError("read", "the messages");
    if (rest_.empty()) return absl::OkStatus();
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
    decoder.Decode(rest_.first(std::min(size, rest_.size())), IpAddress(), std::nullopt);
    if (size > rest_.size()) return DataLoss("the message at byte {} is cut short", offset_);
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
};

}  // namespace

bool LooksLikeExports(std::string_view head) { return BeginsWithExport(BytesOf(head)); }

absl::StatusOr<std::unique_ptr<FlowSource>> OpenExports(File file, bool is_capture,
                                                        const std::string& name,
                                                        std::shared_ptr<ExportTemplates>& templates,
                                                        ReadReport& report) {
  if (!templates) templates = std::make_shared<ExportTemplates>();
  if (!is_capture) return std::make_unique<MessageFile>(std::move(file), name, templates, report);
  ASSIGN_OR_RETURN(PacketReader reader, PacketReader::OpenFile(ReadingOf(std::move(file))));
  return std::make_unique<CapturedExports>(std::move(reader), name, templates, report);
}

}  // namespace driftgate
