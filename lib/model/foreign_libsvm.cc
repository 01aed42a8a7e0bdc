// LIBSVM's model file is read here, not by the library, whose reader changes the process's locale
// and trusts the file's counts.

#include <cmath>
#include <map>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/flow/schema.h"
#include "lib/model/foreign_model.h"
#include "lib/model/preprocessing.h"

namespace driftgate {
namespace {

constexpr size_t kMostSvmColumns = 64;

using Words = std::vector<std::string>;

std::vector<Words> WordsByLine(std::string_view text) {
  std::vector<Words> lines;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n', absl::SkipWhitespace())) {
    Words words = absl::StrSplit(line, absl::ByAnyChar(" \t\r:"), absl::SkipEmpty());
    if (!words.empty()) lines.push_back(std::move(words));
  }
  return lines;
}

absl::StatusOr<std::vector<double>> NumbersIn(const Words& words) {
  std::vector<double> numbers;
  for (const std::string& word : words) {
    if (!absl::SimpleAtod(word, &numbers.emplace_back()) || !std::isfinite(numbers.back()))
      return InvalidArgument("it has {} in the place of a number", Quote(word));
  }
  return numbers;
}

// LIBSVM counts columns from 1.
absl::StatusOr<size_t> SvmColumn(double index, size_t columns) {
  if (index >= 1 && index <= static_cast<double>(columns)) return static_cast<size_t>(index) - 1;
  return InvalidArgument(
      "it reads column {}, but there are only 1 to {}; name the model's in order with --columns",
      index, columns);
}

class SvmHeader {
 public:
  void Add(const Words& line) { values_[line[0]] = Words(line.begin() + 1, line.end()); }
  std::string Text(const std::string& key) { return absl::StrJoin(values_[key], " "); }
  absl::StatusOr<std::vector<double>> Numbers(const std::string& key, size_t count) {
    if (values_[key].size() != count) return InvalidArgument("its header lacks a usable {}", key);
    return NumbersIn(values_[key]);
  }

  absl::Status Check() {
    if ((Text("svm_type") != "c_svc" && Text("svm_type") != "nu_svc") || Text("nr_class") != "2") {
      return InvalidArgument("it is a {} of {} classes; train a c_svc or nu_svc on two labels",
                             Quote(Text("svm_type")), Printable(Text("nr_class")));
    }
    if (Text("kernel_type") == "rbf") return absl::OkStatus();
    return InvalidArgument("its kernel is {}; train with the radial one, -t 2",
                           Quote(Text("kernel_type")));
  }

 private:
  std::map<std::string, Words> values_;
};

// Sets the means and scales, and says which columns pass. svm-scale leaves out a constant one.
absl::StatusOr<std::vector<bool>> ApplyRanges(std::string_view text,
                                              const std::vector<uint32_t>& inputs,
                                              internal::Preprocessing& preprocessing) {
  std::vector<bool> passes(inputs.size(), text.empty());
  if (text.empty()) return passes;
  const std::vector<Words> lines = WordsByLine(text);
  const absl::Status unlike = InvalidArgument("it is not as `svm-scale -s` writes it, without -y");
  if (lines.size() < 3 || lines[0] != Words{"x"}) return unlike;
  ASSIGN_OR_RETURN(const std::vector<double> target, NumbersIn(lines[1]));
  if (target.size() != 2 || target[0] >= target[1]) return unlike;
  for (const Words& line : std::span(lines).subspan(2)) {
    ASSIGN_OR_RETURN(const std::vector<double> range, NumbersIn(line));
    if (range.size() != 3 || range[1] >= range[2]) return unlike;
    ASSIGN_OR_RETURN(const size_t column, SvmColumn(range[0], inputs.size()));
    const double scale = (range[2] - range[1]) / (target[1] - target[0]);
    preprocessing.set_scale(static_cast<int>(inputs[column]), scale);
    preprocessing.set_mean(static_cast<int>(inputs[column]), range[1] - target[0] * scale);
    passes[column] = true;
  }
  return passes;
}

// The "projection" only picks each column's input.
absl::Status PickColumns(const ForeignInputs& given, const v1::FeatureSchema& schema,
                         internal::Preprocessing& preprocessing) {
  ASSIGN_OR_RETURN(const std::vector<uint32_t> inputs,
                   InputsOfColumns(given.columns, schema, preprocessing));
  if (inputs.empty() || inputs.size() > kMostSvmColumns) {
    return InvalidArgument("an SVM reads 1 to {} columns, not {}; name its own with --columns",
                           kMostSvmColumns, inputs.size());
  }
  const int all = CountInputs(preprocessing, schema.numbers_size());
  preprocessing.mutable_mean()->Resize(all, 0);
  preprocessing.mutable_scale()->Resize(all, 1);
  ASSIGN_OR_RETURN(const std::vector<bool> passes,
                   At("--scale", ApplyRanges(given.ranges, inputs, preprocessing)));
  internal::DoubleMatrix& picks = *preprocessing.mutable_components();
  picks.set_columns(inputs.size());
  picks.mutable_values()->Resize(all * static_cast<int>(inputs.size()), 0);
  for (size_t column = 0; column < inputs.size(); ++column)
    picks.set_values(static_cast<int>(inputs[column] * inputs.size() + column),
                     passes[column] ? 1 : 0);
  return absl::OkStatus();
}

absl::Status AddSupportVector(const Words& line, double sign, internal::RbfSvm& svm) {
  ASSIGN_OR_RETURN(const std::vector<double> numbers, NumbersIn(line));
  if (numbers.size() % 2 == 0) return InvalidArgument("a support vector is cut short");
  svm.add_coefficients(sign * numbers[0]);
  std::vector<double> vector(svm.support_vectors().columns());
  for (size_t at = 1; at < numbers.size(); at += 2) {
    ASSIGN_OR_RETURN(const size_t column, SvmColumn(numbers[at], vector.size()));
    vector[column] = numbers[at + 1];
  }
  svm.mutable_support_vectors()->mutable_values()->Add(vector.begin(), vector.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<internal::Member> ReadLibsvmModel(std::string_view file, const ForeignInputs& inputs,
                                                 const v1::FeatureSchema& schema) {
  const std::vector<Words> lines = WordsByLine(file);
  SvmHeader header;
  auto line = lines.begin();
  for (; line != lines.end() && line->front() != "SV"; ++line) header.Add(*line);
  RETURN_IF_ERROR(header.Check());
  ASSIGN_OR_RETURN(const std::vector<double> gamma, header.Numbers("gamma", 1));
  ASSIGN_OR_RETURN(const std::vector<double> rho, header.Numbers("rho", 1));
  ASSIGN_OR_RETURN(const std::vector<double> labels, header.Numbers("label", 2));
  if (header.Text("total_sv") != std::to_string(lines.end() - line - 1) || !file.ends_with('\n'))
    return InvalidArgument("it is cut short, or its total_sv is wrong");

  internal::Member member;
  RETURN_IF_ERROR(PickColumns(inputs, schema, *member.mutable_preprocessing()));
  // A positive decision value means the first label, and attacks have the greater one.
  const double sign = labels[0] > labels[1] ? 1 : -1;
  internal::RbfSvm& svm = *member.mutable_svm();
  svm.set_gamma(gamma[0]);
  svm.set_rho(sign * rho[0]);
  svm.set_in_double(true);
  svm.mutable_support_vectors()->set_columns(member.preprocessing().components().columns());
  while (++line != lines.end()) RETURN_IF_ERROR(AddSupportVector(*line, sign, svm));
  return member;
}

}  // namespace driftgate
