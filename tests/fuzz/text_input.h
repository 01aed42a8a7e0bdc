// What the fuzzers of the text formats do with an input.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "lib/ingest/formats/formats.h"
#include "tests/fuzz/in_memory.h"

namespace driftgate {

inline void RequireSoundText(const FlowBatch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    v1::Flow flow;
    batch.ToProto(row, flow);
    Require(RecordFromProto(flow).ok() && flow.source_id().size() <= kMaxTextBytes,
            "the daemon would take the flow");
    Require(std::ranges::all_of(flow.numbers(), [](double x) { return std::isfinite(x); }),
            "features are finite");
  }
  for (const Sighting& sighting : batch.sightings())
    Require(SightingFromProto(ToProto(sighting)).ok(), "the daemon would take the sighting");
}

inline void ReadAsFile(std::string_view text, const InputOptions& options) {
  const File file(fdopen(memfd_create("input", MFD_CLOEXEC), "w"));
  std::fwrite(text.data(), 1, text.size(), file.get());
  std::fflush(file.get());
  const auto stream = ByteStream::Open(fmt::format("/dev/fd/{}", fileno(file.get())));
  if (!stream.ok()) return;
  ReadReport report;
  ReadContext context{options, report};
  const auto source = OpenSource(**stream, "input", context);
  if (!source.ok()) return;
  FlowBatch batch((*source)->schema());
  (*source)->Read(batch, SIZE_MAX).IgnoreError();
  RequireSoundText(batch);
  if (options.format == "zeek" || options.format == "eve") RequireSoundFlows(batch);
}

// As a followed file is read, with a new parser from line `restart` on. Returns the flows as text.
inline std::string ReadByLine(std::string_view text, const InputOptions& options, int64_t restart) {
  ReadReport report;
  ReadContext context{options, report};
  auto parser = OpenLineParser(text, "input", context);
  if (!parser.ok()) return "";
  FlowBatch batch((*parser)->schema());
  std::string_view rest = text;
  for (int64_t number = 1; !rest.empty(); ++number) {
    if (number == restart) {
      const std::string state = (*parser)->State();
      parser = OpenLineParser(text, "input", context);
      (*parser)->Resume(state);
    }
    // In a buffer of its own, so that a read past the padding shows.
    const std::string_view line = TakeLine(rest);
    std::vector<char> padded(line.size() + kLinePadding);
    std::ranges::copy(line, padded.begin());
    if (!line.empty() && !(*parser)->Parse({padded.data(), line.size()}, number, batch).ok()) break;
  }
  (*parser)->Flush(batch, SIZE_MAX);
  RequireSoundText(batch);
  std::string flows;
  for (const Sighting& sighting : batch.sightings()) flows += ToProto(sighting).SerializeAsString();
  for (size_t row = 0; row < batch.size(); ++row) {
    v1::Flow flow;
    batch.ToProto(row, flow);
    flows += flow.SerializeAsString();
  }
  return flows;
}

inline void FuzzText(const uint8_t* data, size_t size, const std::string& format) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  InputOptions options{.format = format, .sightings = true};
  ReadAsFile(text, options);
  // What is learnt about times is not kept across a restart, so it is settled here.
  options.csv.date_order = "dmy";
  options.csv.time_numbers = size % 2 == 0 ? "epoch" : "days";
  Require(ReadByLine(text, options, 0) == ReadByLine(text, options, 2 + size % 8),
          "a restart changes no flow");
}

}  // namespace driftgate
