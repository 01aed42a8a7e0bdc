#include "tools/report/html.h"

#include <absl/strings/str_replace.h>

#include "lib/base/text.h"

namespace driftgate::report {

std::string Html::Escape(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

Html Html::Script(std::string_view code) {
  Html html;
  html.markup_.append("<script>").append(code).append("</script>");
  return html;
}

Html Html::FillHoles(std::string_view pattern, std::initializer_list<Html> values) {
  Html html;
  for (const Html& value : values) {
    const size_t hole = pattern.find("{}");
    html.markup_.append(pattern.substr(0, hole)).append(value.markup_);
    pattern.remove_prefix(hole + 2);
  }
  html.markup_.append(pattern);
  return html;
}

}  // namespace driftgate::report
