// HTML in which users' text cannot become markup. Markup comes only from patterns that are known
// when the program is compiled; every string that is put into one is escaped.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace driftgate::report {

// The number of "{}" in `markup`, or -1 if one is inside a tag but not between double quotes, where
// escaping would not contain it.
constexpr int CountHoles(std::string_view markup) {
  int holes = 0;
  bool in_tag = false;
  bool in_quotes = false;
  for (size_t i = 0; i < markup.size(); ++i) {
    if (in_tag && markup[i] == '"') in_quotes = !in_quotes;
    if (!in_quotes && (markup[i] == '<' || markup[i] == '>')) in_tag = markup[i] == '<';
    if (markup[i] != '{' || i + 1 == markup.size() || markup[i + 1] != '}') continue;
    if (in_tag && !in_quotes) return -1;
    ++holes;
  }
  return in_tag ? -1 : holes;
}

template <int Holes>
class Pattern {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a literal is written in its place.
  consteval Pattern(const char* markup) : markup_(markup) {
    if (CountHoles(markup_) != Holes) throw "a pattern needs one well-placed {} for each value";
  }
  std::string_view markup() const { return markup_; }

 private:
  std::string_view markup_;
};

class Html {
 public:
  Html() = default;
  // Text. Control characters and bytes that are not UTF-8 are spelled out.
  template <std::convertible_to<std::string_view> Text>
  Html(const Text& text) : markup_(Escape(text)) {}  // NOLINT(google-explicit-constructor)

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  bool empty() const { return markup_.empty(); }
  const std::string& str() const { return markup_; }

  // Only for code that the build embeds: it cannot be escaped.
  static Html Script(std::string_view code);

  template <int Holes>
  static Html Fill(Pattern<Holes> pattern, std::initializer_list<Html> values) {
    return FillHoles(pattern.markup(), values);
  }

 private:
  static std::string Escape(std::string_view text);
  static Html FillHoles(std::string_view pattern, std::initializer_list<Html> values);

  std::string markup_;
};

// `pattern` with each "{}" replaced by a value: text, or Html.
template <typename... Values>
Html Markup(Pattern<int{sizeof...(Values)}> pattern, const Values&... values) {
  return Html::Fill(pattern, {Html(values)...});
}

}  // namespace driftgate::report
