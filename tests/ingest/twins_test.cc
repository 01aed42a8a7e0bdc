// Each fast path of the text readers beside a plain twin.
#include <csv.h>

#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/formats/json_shapes.h"
#include "lib/ingest/lines.h"
#include "lib/ingest/tables/csv_rows.h"
#include "lib/ingest/tables/formulas.h"
#include "tests/ingest/reading.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/mutation.h"

namespace driftgate {
namespace {

TEST(Twins, MarksAreWhereAPlainSearchFindsThemOnEveryInstructionSet) {
  Random random(1, "bytes");
  ForEachInstructionSet([&] {
    ByteMarks marks;
    for (size_t size = 0; size < 300; ++size) {
      std::string text(size + kMarkPadding, 'a');
      for (char& byte : text) byte = random.Below(1 + size / 4) == 0 ? random.Below(256) : byte;
      marks.Mark({text.data(), size}, Delimiters(",}"));
      for (size_t at = size + 1, next = size; at-- > 0;) {
        const auto byte = static_cast<uint8_t>(text[at]);
        if (byte < ' ' || byte > 0x7f || byte == ',' || byte == '}') next = at;
        ASSERT_EQ(marks.Next(at), next) << size;
      }
    }
  });
}

// By row number.
using SplitRows = std::map<int64_t, std::vector<std::string>>;

SplitRows SplitByLibcsv(std::string_view text, char separator) {
  struct State {
    SplitRows rows;
    std::vector<std::string> cells;
    int64_t number = 0;
    int terminator = 0;
  } state;
  const auto on_cell = [](void* cell, size_t size, void* given) {
    auto& s = *static_cast<State*>(given);
    s.cells.emplace_back(WithoutFormulaGuard(Trim({static_cast<char*>(cell), size})));
    s.terminator = 0;
  };
  const auto on_row = [](int terminator, void* given) {
    auto& s = *static_cast<State*>(given);
    if (std::exchange(s.terminator, terminator) != '\r' || terminator != '\n') ++s.number;
    if (!std::ranges::all_of(s.cells, &std::string::empty)) s.rows[s.number] = s.cells;
    s.cells.clear();
  };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &state);
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_fini(&parser, on_cell, on_row, &state);
  csv_free(&parser);
  return state.rows;
}

TEST(Twins, RowsAreSplitAsLibcsvSplitsThem) {
  Random random(1, "rows");
  for (const char separator : kSeparators) {
    std::string text;
    // Long enough for rows to straddle the reader's chunks.
    while (text.size() < 150'000) {
      std::string row = random.Below(2) == 0 ? "1,2.5,,tcp,'=x,DoS Hulk\n" : "7,8,9\r\n";
      std::ranges::replace(row, ',', separator);
      text += Mutated(row, random.Below(20) == 0 ? "\"" : "\r\n\t\v ',;\xc3", 2, random);
    }
    SplitRows split;
    for (CsvRows rows = CsvRows::OfHead(text, separator); rows.Next();)
      split[rows.row_number()].assign(rows.cells().begin(), rows.cells().end());
    EXPECT_GT(split.size(), 3000);
    EXPECT_TRUE(split == SplitByLibcsv(text, separator)) << separator;
  }
}

TEST(Twins, PlainNumbersHaveTheBitsOfTheGeneralParser) {
  Random random(1, "numbers");
  int plain = 0;
  for (int i = 0; i < 50'000; ++i) {
    const std::string start = std::string("9007199254740993000").substr(0, random.Below(20));
    const std::string cell = Mutated(start, "0123456789..,-e/:", 4, random);
    const char mark = i % 4 == 0 ? ',' : '.';
    ASSERT_EQ(ParseNumber(cell, mark), ParseAnyNumber(cell, mark)) << cell;
    double unused = 0;
    plain += ParsePlainNumber(cell, mark, unused) ? 1 : 0;
  }
  EXPECT_GT(plain, 20'000);
}

TEST(Twins, IsoTimesAreAbseils) {
  Random random(1, "times");
  TimeParser parser = TimeParser::Create("auto", "UTC").value();
  int64_t micros = 0;
  for (int i = 0; i < 3000; ++i) {
    // As in a log, most are close to the one before.
    micros = static_cast<int64_t>(i % 10 == 0 ? 1e11 + 4e15 * random.Unit()
                                              : micros + 1e9 * random.Unit());
    const absl::TimeZone zone = absl::FixedTimeZone(900 * (i / 7 % 96) - 43'200);
    const std::string text =
        absl::FormatTime(i % 5 > 0 ? "%Y-%m-%dT%H:%M:%E6S%z" : "%Y-%m-%d %H:%M:%E*S%Ez",
                         absl::FromUnixMicros(micros), zone);
    ASSERT_EQ(parser.Parse(text, '.').value(), Time(Duration(micros))) << text;
  }
  EXPECT_EQ(parser.Parse("2023-02-29T10:00:00.000000+0000", '.').value(), std::nullopt);
}

class JsonTwins : public testing::Test {
 protected:
  using Fields = std::array<LogField, 9>;
  static constexpr Fields kFields = {{{"ts"},
                                      {"uid"},
                                      {"id.orig_p"},
                                      {"duration"},
                                      {"vlan"},
                                      {"proto"},
                                      {"flow.start"},
                                      {"flow.pkts_toclient"},
                                      {"alert"}}};

  // Nothing if the line is refused.
  std::optional<std::vector<std::string>> TextsOf(JsonLine& reader, const Fields& fields,
                                                  const std::string& line) {
    const std::string padded = line + std::string(kLinePadding, '}');
    if (!reader.Read({padded.data(), line.size()}, rows_)) return std::nullopt;
    std::vector<std::string> texts;
    for (const LogField& field : fields) texts.emplace_back(field.text);
    return texts;
  }

  ReadReport report_;
  ReadContext context_{{}, report_};
  RowReporter rows_{context_, "log", "line"};
};

// A new reader knows no shape, so simdjson reads its line.
TEST_F(JsonTwins, ALineOfAKnownShapeReadsAsSimdjsonReadsIt) {
  const std::string log =
      std::string(kZeekJson).append(kEve).append(kEveAlert) +
      R"({"ts": 1, "uid": "", "vlan": [1,22], "x": {"ts": null}, "ts": true, "flow": {}})";
  std::vector<std::string> lines;
  for (std::string_view rest = log; !rest.empty();) lines.emplace_back(TakeLine(rest));
  Random random(1, "lines");
  Fields warm_fields = kFields;
  std::optional<JsonLine> warm;
  for (int i = 0; i < 10'000; ++i) {
    if (i % 1000 == 0) warm.emplace(warm_fields);
    const std::string line =
        Mutated(lines[random.Below(lines.size())], "\"\\{}[],: \t0123456789-.tN\xc3", 2, random);
    Fields new_fields = kFields;
    JsonLine fresh(new_fields);
    ASSERT_EQ(TextsOf(*warm, warm_fields, line), TextsOf(fresh, new_fields, line)) << line;
  }
}

TEST(JsonShapes, KnowsALineWithOtherValuesButNotOneWithOtherKeys) {
  const auto padded = [](std::string line) { return line.append(kMarkPadding, '\0'); };
  const auto line_of = [](const std::string& text) {
    return std::string_view(text).substr(0, text.find('\0'));
  };
  const std::string first = padded(R"({"a":1,"b":{"c":"x"},"d":[1]})");
  const std::string alike = padded(R"({"a":-2.5,"b":{"c":"2001:db8::1"},"d":[3,4]})");
  const std::string other = padded(R"({"a":1,"b":{"e":"x"},"d":[1]})");
  LogField field;
  JsonShapes shapes;
  shapes.Learn(line_of(first), {{{&first[first.find("\"x")], &field}}});
  ASSERT_TRUE(shapes.Read(line_of(alike)));
  EXPECT_EQ(field.text, "2001:db8::1");
  EXPECT_FALSE(shapes.Read(line_of(other)));
}

}  // namespace
}  // namespace driftgate
