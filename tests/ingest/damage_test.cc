// Files that were damaged or handled on their way, and files that are not what they were taken for.
#include <zstd.h>

#include "tests/ingest/log_files.h"

namespace driftgate {
namespace {

class DamageTest : public LogFilesTest {
 protected:
  // As the format's own tool writes it, with a checksum.
  std::string Packed(const std::string& suffix, const std::string& text) {
    if (suffix != ".zst") {
      Write("packed" + suffix, text);
      return Text("packed" + suffix);
    }
    const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(
        ZSTD_compress2(zstd.get(), packed.data(), packed.size(), text.data(), text.size()));
    return packed;
  }

  // The text of a file, or "damaged".
  std::string Unpacked(const std::string& bytes) {
    std::ofstream(scratch_.Path("bytes")) << bytes;
    const auto stream = ByteStream::OpenAny({scratch_.Path("bytes")}).value();
    return stream->status().ok() ? std::string(stream->head()) : "damaged";
  }

  static constexpr std::array kSuffixes = {".gz", ".bz2", ".xz", ".lz4", ".zst"};
};

TEST_F(DamageTest, NoFlippedBitOrCutInACompressedFileGoesUnnoticed) {
  const std::string first = ConnHeader() + ConnRow("a", 0);
  const std::string second = ConnRow("b", 1);
  for (const std::string suffix : kSuffixes) {
    const size_t joint = Packed(suffix, first).size();
    const std::string packed = Packed(suffix, first) + Packed(suffix, second);
    ASSERT_EQ(Unpacked(packed), first + second) << suffix;
    for (size_t at = kMagicBytes; at < packed.size(); ++at) {
      std::string flipped = packed;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
      EXPECT_THAT(Unpacked(flipped), testing::AnyOf("damaged", first + second)) << suffix << at;
      if (at == joint) continue;
      EXPECT_EQ(Unpacked(packed.substr(0, at)), "damaged") << suffix << " cut at " << at;
    }
  }
}

TEST_F(DamageTest, AWrongChecksumFailsTheReadAndIsCountedByAFollower) {
  std::string packed = Packed(".gz", ConnHeader() + ConnRow("a", 0));
  packed[packed.size() - 6] ^= 1;
  scratch_.Write("packed.gz", packed);
  EXPECT_THAT(ReadFolder(), ElementsAre("a", HasSubstr("incorrect data check")));
  Start();
  now_ = WallTime() + std::chrono::minutes(1);
  Poll();
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("incorrect data check")));
}

TEST_F(DamageTest, HandledLogsGiveTheFlowsOfTheCleanOnes) {
  const std::string eve = EveFlow(1, 0) + EveFlow(2, 1);
  const std::string cut =
      ConnHeader().substr(ConnHeader().find("ts\t")) + ConnRow("1", 0) + ConnRow("2", 1);
  const std::string hole(3 << 20, '\0');
  for (const std::string& log :
       {With(eve, {{"{\"time", "Mar  2 10:01:00 fw1 suricata[811]: {\"time"}}),
        With(eve,
             {{"{\"time", R"(<174>1 2026-03-02T10:01:00Z fw suricata 8 - [m id="1"] {"time)"}}),
        With(ConnJson("1", 0) + ConnJson("2", 1), {{"{", "Mar  2 10:01:00 fw1 zeek: @cee: {"}}),
        With(eve, {{"{\"time", "Mar  2 10:01:00 fw1 suricata: @cee: { \"time"}}), hole + eve,
        EveFlow(1, 0) + hole + EveFlow(2, 1), With(eve, {{"\"10.", "\"::ffff:10."}}), cut,
        "Connections\n\n" + With(cut, {{"\t", ";"}, {"id.orig_h", "\"ID.ORIG_H\""}})}) {
    EXPECT_THAT(ReadAll({Write("log", log)}), ElementsAre("1", "2")) << log.substr(0, 200);
    EXPECT_EQ(flows_.at(1).src_ip.ToString(), "10.0.0.1");
    EXPECT_THAT(skipped(), IsEmpty());
    EXPECT_EQ(inputs_->schema().feature_set(), "counters.v1");
  }
  options_.sightings = false;
  ASSERT_OK(Read(cut));
  EXPECT_EQ(inputs_->schema().feature_set(), "table");
}

TEST_F(DamageTest, ALineThatNulsCutShortIsCountedAndNotTakenForWhole) {
  const std::string cut = With(ConnRow("cut", 0), {{"1200\n", "12"}}) + std::string(9, '\0');
  EXPECT_THAT(ReadAll({Write("log", ConnHeader() + cut + ConnRow("a", 1))}), ElementsAre("a"));
  EXPECT_THAT(skipped(), ElementsAre(Pair("unreadable_field", 1)));
}

TEST_F(DamageTest, AFileThatCannotBeReadIsNamedForWhatItIs) {
  const std::string zeros(600, '\0');
  for (const auto& [bytes, advice] : std::map<std::string, std::string>{
           {"\x0c\xa5\x02" + zeros, "nfdump -r"},
           {std::string("\x83\x10\0\x20\0\0\0\0\xe5\x71\x2d\xcb", 12) + zeros, "ra -r"},
           {"snoop" + zeros, "editcap"},
           {"PAR1" + zeros, "Parquet"},
           {"1772445600.000000\t10.0.0.1\t10.0.0.2\t443\n", "zeek-cut -c"},
           {"PK\x03\x04" + zeros + "\n" + std::string(kZeekHeader), "unpack it"},
           {std::string(600, '\x01') + zeros, "it is binary"},
           {std::string("x\0,\0y\0\n\0", 8), "UTF-16"},
           {std::string("x,y\n1,a\0b\n", 10), "line 2 has a NUL"},
           {"Date first seen      Duration Proto\nSummary: total flows: 1, total bytes: 2\n",
            "-o csv"},
           {"[\n{\n\t\"type\" : \"FLOW\",\n\t\"export_sysid\" : 0\n}]\n", "-o csv"},
           {"2026-03-02 10:00:00,10.0.0.1,0-0-0,0-0-0,0-0-0\n", "leave out -q"},
           {"\"No.\",\"Time\",\"Source\",\"Length\"\n1,0.0,10.0.0.1,60\n", "the capture itself"},
           {"timestamp,message\n1,2 111122223333 eni-1 - -\n", "CloudWatch"},
           {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
           {"03/02/2026-10:00:01.000000  [**] [1:1:1] a, b [**]\n", "eve.json"},
           {ConnRow("CjvrHbcgw2xd3Gz8a", 0), "zeek-cut -c"}}) {
    EXPECT_THAT(ReadAll({Write("in/file", bytes)}), ElementsAre(HasSubstr(advice)));
    EXPECT_THAT(ReadAll({scratch_.Path("in")}), ElementsAre(HasSubstr(advice)));
  }
}

}  // namespace
}  // namespace driftgate
