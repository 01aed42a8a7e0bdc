#include "tools/synth/synth.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

#include <pcap/pcap.h>

#include "lib/base/file.h"
#include "lib/base/state_files.h"
#include "tools/synth/scenario.h"

namespace driftgate {
namespace {

void DumpFrame(Frame& frame, int snap_length, pcap_dumper_t* dumper) {
  const google::protobuf::Timestamp time = ToProto(frame.time);
  const auto length = static_cast<uint32_t>(frame.headers.size() + frame.payload_bytes);
  const pcap_pkthdr header{.ts = {time.seconds(), time.nanos() / 1000},
                           .caplen = std::min<uint32_t>(length, snap_length),
                           .len = length};
  frame.headers.resize(header.caplen);
  pcap_dump(reinterpret_cast<u_char*>(dumper), &header,
            reinterpret_cast<const u_char*>(frame.headers.data()));
}

}  // namespace

absl::StatusOr<SynthResult> WriteSyntheticCapture(const std::string& path,
                                                  const SynthOptions& options,
                                                  const std::function<void(double)>& on_progress) {
  const auto at = [&](double progress) {
    return options.start + FromSeconds(progress * ToSeconds(options.length));
  };
  SynthResult result{.rules_path = std::filesystem::path(path).replace_extension(".rules.toml"),
                     .start = at(0),
                     .benign_change = at(kBenignChangeAt),
                     .new_attack = at(kNewAttackAt)};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> pcap(
      pcap_open_dead(DLT_EN10MB, options.snap_length), pcap_close);
  RETURN_IF_ERROR(RefuseStateFile(path));
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) return FileError("write", path);
  // libpcap closes the file, even if it fails.
  const std::unique_ptr<pcap_dumper_t, decltype(&pcap_dump_close)> dumper(
      pcap_dump_fopen(pcap.get(), file), pcap_dump_close);
  if (!dumper) return FileError("write", path);

  // The frames of conversations that have begun, until their time comes.
  std::multimap<Time, Frame> waiting;
  const auto dump_until = [&](Time time) {
    for (; !waiting.empty() && waiting.begin()->first < time; ++result.packets) {
      DumpFrame(waiting.extract(waiting.begin()).mapped(), options.snap_length, dumper.get());
    }
  };
  Random random(options.seed, "synth");
  for (int64_t flow = 0; flow < options.flows; ++flow) {
    const double progress =
        (static_cast<double>(flow) + random.Unit()) / static_cast<double>(options.flows);
    dump_until(at(progress));
    for (Frame& frame : FramesOf(DrawConversation(at(progress), progress, random), random)) {
      const Time time = frame.time;
      waiting.emplace(time, std::move(frame));
    }
    if (on_progress && flow % 1024 == 0) on_progress(progress);
  }
  dump_until(Time::max());
  if (pcap_dump_flush(dumper.get()) != 0 || std::ferror(file) != 0) return FileError("write", path);
  RETURN_IF_ERROR(WriteFileAtomically(result.rules_path, ScenarioRules(result.new_attack)));
  return result;
}

}  // namespace driftgate
