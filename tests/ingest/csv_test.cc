#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "lib/ingest/tables/csv_rows.h"
#include "tests/ingest/reading.h"

namespace driftgate {
namespace {

constexpr std::string_view kClean =
    "Src IP,Timestamp,rate,bytes,service,attack_cat,Label\n"
    "10.0.0.1,2017-07-23 19:46:12,0.5,1200,dns,,BENIGN\n"
    "10.0.0.2,2017-07-05 07:00:00,2.25,7,-,Worms,DoS\n";

class CsvTest : public ReadingTest {
 protected:
  // All that was read, or the error.
  std::string Result(std::string_view text) {
    if (const absl::Status status = Read(text); !status.ok()) return MessageOf(status);
    std::string result;
    for (size_t row = 0; row < batch_.size(); ++row) {
      v1::Flow flow;
      batch_.ToProto(row, flow);
      flow.clear_texts();
      result += Dump(ToJson(flow)) + std::to_string(batch_.features().categories[row][0]) + "\n";
    }
    return result + std::to_string(inputs_->report().skipped.counts().size());
  }
};

TEST_F(CsvTest, KeepsIdentityAndLabelsOutOfTheFeatures) {
  ASSERT_OK(Read(kClean));
  EXPECT_THAT(inputs_->schema().numbers(), ElementsAre("bytes", "rate"));
  EXPECT_THAT(inputs_->schema().texts(), ElementsAre("service"));
  EXPECT_THAT(std::vector(batch_.numbers(0).begin(), batch_.numbers(0).end()),
              ElementsAre(1200, 0.5));
  EXPECT_EQ(FormatTime(*batch_.record(0).start), "2017-07-23T19:46:12.000000Z");
  EXPECT_EQ(batch_.record(0).label, v1::LABEL_BENIGN);
  EXPECT_EQ(batch_.record(1).label, v1::LABEL_ATTACK);
  EXPECT_EQ(batch_.record(1).source_id, "2");
  EXPECT_EQ(batch_.record(1).family, "Worms");
}

TEST_F(CsvTest, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const std::string clean(kClean);
  const std::string header = clean.substr(0, clean.find('\n') + 1);
  const auto with =
      [&](std::initializer_list<std::pair<absl::string_view, absl::string_view>> changes) {
        return absl::StrReplaceAll(clean, changes);
      };
  const std::string expected = Result(clean);
  for (const std::string& variant : {
           with({{",", ";"}}),
           with({{",", "\t"}}),
           with({{",", " | "}}),
           with({{"\n", "\r\n"}}),
           with({{"\n", "\r"}}),
           with({{"\n", ",,\n\n,,,\n"}}),
           "\xef\xbb\xbf" + clean,
           "Flows, exported on Monday,,,,,\n\n" + clean,
           "sep=;\n" + with({{",", ";"}}),
           clean.substr(0, clean.size() - 1),
           with({{"BENIGN\n", "BENIGN\n" + header}}),
           with({{",", ";"}, {"0.5", "0,5"}, {"2.25", "2,25"}}),
           with({{"0.5", "\"0,5\""}, {"2.25", "\"2,25\""}}),
           with({{"1200", "\"1,200\""}}),
           with({{"1200", "+1.2E3"}}),
           with({{"1200", "1\u00a0200"}}),
           with({{"1200", "1\u202f200"}}),
           with({{"2017-07-23 19:46:12", "20170723194612"},
                 {"2017-07-05 07:00:00", "201707050700"}}),
           with({{"Src IP", " SRC_ip "}, {"rate", "RATE"}}),
           with({{"dns", "DNS"}, {"BENIGN", "normal"}, {",-,", ",,"}}),
           with({{"BENIGN", "0"}, {"DoS", "Web \x96 XSS"}}),
           with({{"2017-07-23 19:46:12", "23/07/2017 07:46:12 PM"},
                 {"2017-07-05 07:00:00", "5/7/2017 7:00"}}),
           with({{"2017-07-23 19:46:12", "2017-07-23T21:46:12+02:00"},
                 {"2017-07-05 07:00:00", "1499238000000"}}),
           with({{"rate,bytes", "bytes,rate"}, {"0.5,1200", "1200,0.5"}, {"2.25,7", "7,2.25"}}),
           with({{"rate,", "rate,Rate,"}, {"0.5,", "0.5,0.5,"}, {"2.25,", "2.25,2.25,"}}),
       }) {
    EXPECT_EQ(Result(variant), expected) << variant;
  }
}

TEST_F(CsvTest, WhatIsAmbiguousNamesTheCauseAndTheSetting) {
  const std::string dates = "Timestamp,x,label\n05/07/2017 10:00,1,0\n";
  EXPECT_THAT(
      Read(dates),
      FailsWith("row 2: the date '05/07/2017 10:00' could have the day or the month first"));
  options_.csv.date_order = "mdy";
  options_.csv.timezone = "America/Halifax";
  ASSERT_OK(Read(dates));
  EXPECT_EQ(FormatTime(*batch_.record(0).start), "2017-05-07T13:00:00.000000Z");

  EXPECT_THAT(Read("x;y\n1,234;5\n"), FailsWith("csv.decimal"));
  EXPECT_THAT(Read("x,X\n1,2\n"), FailsWith("both named"));
  EXPECT_THAT(Read("x,y,z\n1,2,3\nz,y,x\n3,2,1\n"), FailsWith("row 3: a second header"));
}

TEST_F(CsvTest, ASpreadsheetsDaysAreNotTakenForSeconds) {
  const std::string days = "time,x\n45355.416678241,1\n";
  EXPECT_THAT(Read(days),
              FailsWith("row 2: the time '45355.416678241' could count a spreadsheet's"));
  ASSERT_OK(Read(days + "12.5,2\n"));
  EXPECT_EQ(FormatTime(*batch_.record(1).start), "1970-01-01T00:00:12.500000Z");
  options_.csv.time_numbers = "days";
  options_.csv.timezone = "Europe/Paris";
  ASSERT_OK(Read(days));
  EXPECT_EQ(FormatTime(*batch_.record(0).start), "2024-03-04T09:00:01.000000Z");
}

TEST_F(CsvTest, NumbersWithUnitsAreNotTakenForACategory) {
  const std::string table = "wait,x\n0.5 s,1\n12ms,2\n";
  EXPECT_THAT(Read(table), FailsWith("column 'wait' holds numbers with units, such as '0.5 s'"));
  options_.csv.text_columns = {"wait"};
  EXPECT_OK(Read(table));
}

TEST_F(CsvTest, MixedDecimalMarksAreNamed) {
  EXPECT_THAT(Read("x;y\n0.5;1\n2,5;1\n"), FailsWith("mixes decimal points, as in '0.5', with"));
  options_.csv.decimal = "point";
  ASSERT_OK(Read("x;y\n0.5;1\n2,5;1\n"));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("'2,5'; the table's decimal mark is '.'")));
}

TEST_F(CsvTest, RowsOfUnitsTotalsAndNotesAreNotFlows) {
  ASSERT_OK(Read("id,wait,size\n-,s,bytes\na,1,2\nb,3,4\nTotal,4,6\nChecked on Monday,,\n"));
  EXPECT_EQ(batch_.size(), 2);
  EXPECT_THAT(skipped(),
              ElementsAre(Pair("no_features", 1), Pair("not_a_number", 1), Pair("summary_row", 1)));
}

TEST_F(CsvTest, ASlipInAListOfColumnsIsRefused) {
  options_.csv.ignore_columns = {"bytse"};
  EXPECT_THAT(Read(kClean), FailsWith("no such column; did you mean 'bytes'?"));
  options_.csv = {.text_columns = {"rte"}};
  EXPECT_THAT(Read(kClean), FailsWith("csv.text_columns names 'rte'"));
}

TEST_F(CsvTest, CountsTheWordsThatItTookForAttacks) {
  ASSERT_OK(Read("x,label\n1,benign\n2,attack\n3,DoS\n4,bening\n5,DoS\n"));
  EXPECT_THAT(inputs_->attack_words().counts(), ElementsAre(Pair("DoS", 2), Pair("bening", 1)));
}

TEST_F(CsvTest, MissingAndInfiniteNumbersAreZeroAndCounted) {
  ASSERT_OK(Read("a,b,c,d,e\n1,2,3,4,5\nInfinity,NaN,-,,9\n"));
  EXPECT_THAT(std::vector(batch_.numbers(1).begin(), batch_.numbers(1).end()),
              ElementsAre(0, 0, 0, 0, 9));
  EXPECT_THAT(inputs_->report().adjusted.counts(),
              ElementsAre(Pair("missing_or_infinite_as_zero", 4)));
  EXPECT_THAT(inputs_->AdjustedColumns("missing_or_infinite_as_zero").counts(),
              ElementsAre(Pair("a", 1), Pair("b", 1), Pair("c", 1), Pair("d", 1)));
}

TEST_F(CsvTest, ABadRowIsCountedAndTheNextIsRead) {
  ASSERT_OK(Read("x,y\n1,2\n3\n4,five\n6,7\n8,9\n"));
  EXPECT_EQ(batch_.size(), 3);
  EXPECT_EQ(batch_.record(1).source_id, "4");
  EXPECT_THAT(inputs_->report().skipped.counts(),
              ElementsAre(Pair("not_a_number", 1), Pair("wrong_column_count", 1)));
  EXPECT_THAT(inputs_->report().warnings[1],
              HasSubstr("row 4 is skipped: column 'y' holds 'five'"));
}

TEST_F(CsvTest, LabelsThatSayNothingAreNotAttacks) {
  ASSERT_OK(Read("x,label\n1,Unknown\n2,Background\n3,\n"));
  for (size_t row = 0; row < 3; ++row) EXPECT_EQ(batch_.record(row).label, v1::LABEL_UNSPECIFIED);
}

TEST_F(CsvTest, SaysWhyItReadsNothing) {
  EXPECT_THAT(ReadFiles({scratch_.Path("absent.csv")}), FailsWith("absent.csv: No such file"));
  EXPECT_THAT(Read(""), FailsWith("it is empty"));
  EXPECT_THAT(Read("x,y\n"), FailsWith("found no flows"));
  EXPECT_THAT(Read("1,2\n3,4\n"), FailsWith("found no header"));
  EXPECT_THAT(Read("1,2,tcp\n3,4,udp\n"), FailsWith("found no header"));
  EXPECT_THAT(Read(std::string("\xff\xfex\0,\0y\0", 8)), FailsWith("UTF-16"));
}

TEST_F(CsvTest, RefusesInputPastItsLimits) {
  EXPECT_THAT(Read("x,y\n1,2\n\"" + std::string(2 * kMaxLineBytes, 'x')),
              FailsWith("row 3 is over the limit"));
  EXPECT_EQ(batch_.size(), 1);
  EXPECT_THAT(Read("x,y\n1,2\n3,\"4\n5,6\n"), FailsWith("row 3 opens a quote"));
  std::string wide;
  for (int i = 0; i <= kMaxFeatures; ++i) wide += fmt::format("c{},", i);
  EXPECT_THAT(Read(wide + "\n"), FailsWith("over the limit of 1024"));
}

TEST_F(CsvTest, RefusesOtherFeaturesThanTheModelsByName) {
  ASSERT_OK(Read(kClean));
  const v1::FeatureSchema model = inputs_->schema();
  EXPECT_THAT(Read("rate,size,service\n1,2,dns\n", &model),
              FailsWith("missing 'bytes'; unexpected 'size'"));
  EXPECT_THAT(Read("rate,bytes,service,more\n1,2,dns,3\n", &model),
              testing::AllOf(FailsWith("--label-column"), FailsWith("csv.ignore_columns")));
  options_.csv.ignore_columns = {"MORE"};
  EXPECT_OK(Read("rate,bytes,service,more\n1,2,80,3\n", &model));
}

TEST_F(CsvTest, ReadsAFolderOfPlainAndCompressedFilesInOrderOfName) {
  // "y,x\n4,3\n" in gzip.
  const std::string gzip =
      absl::HexStringToBytes("1f8b0800000000000003abd4a9e032d131e602006bcd412908000000");
  scratch_.Write("2.csv.gz", gzip);
  scratch_.Write("1.csv", "x,y\n1,2\n");
  ASSERT_OK(ReadFiles({scratch_.Path("")}));
  EXPECT_THAT(std::vector(batch_.features().numbers.values().begin(),
                          batch_.features().numbers.values().end()),
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Read(gzip.substr(0, 14)), FailsWith("cannot read to the end"));
}

TEST_F(CsvTest, ReadsThePublishedDialectsWithNoFlags) {
  SKIP_WITHOUT_TEST_DATA();
  for (const auto& [name, features] : std::map<std::string, int>{{"cicids_crlf", 77},
                                                                 {"cicids_tuesday", 77},
                                                                 {"cicids_webattack_labels", 77},
                                                                 {"ton_iot", 35},
                                                                 {"unsw_raw", 42},
                                                                 {"unsw_testing", 42}}) {
    ASSERT_OK(ReadFiles({TestData("samples/csv/" + name + ".csv")}));
    EXPECT_EQ(inputs_->schema().numbers_size() + inputs_->schema().texts_size(), features) << name;
    EXPECT_THAT(inputs_->report().warnings, IsEmpty()) << name;
    for (size_t row = 0; row < batch_.size(); ++row)
      ASSERT_TRUE(IsKnown(batch_.record(row).label)) << name;
  }
}

}  // namespace
}  // namespace driftgate
