#include "tools/report/page.h"

#include "tools/report/chart.h"
#include "tools/report/stylesheet.h"

namespace driftgate::report {

Html Page(std::string_view title, std::string_view subject, const Html& body) {
  return Markup(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; {}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}: {}</title>
{}
</head>
<body>
<header><h1>{}</h1><p>{}</p></header>
<main>
<noscript><p class="caution">The charts need JavaScript.</p></noscript>
{}</main>
<footer>Written by driftgate {}</footer>
{}
</body>
</html>)",
                ChartScriptPolicy(), title, subject, Stylesheet(), title, subject, body,
                DRIFTGATE_VERSION, ChartScript());
}

Html Section(std::string_view heading, const Html& note, const Html& body) {
  return Markup("<section><h2>{}</h2>\n{}{}</section>\n", heading,
                note.empty() ? note : Markup(R"(<p class="note">{}</p>)", note), body);
}

Html Paragraph(const Html& text) { return Markup("<p>{}</p>\n", text); }

Html Headline(const Html& text) { return Markup(R"(<p class="headline">{}</p>)", text); }

Html Caution(const Html& text) { return Markup(R"(<p class="caution">{}</p>)", text); }

Html Folded(std::string_view summary, const Html& body) {
  return Markup("<details><summary>{}</summary>{}</details>\n", summary, body);
}

Html Grid(const Row& header, const std::vector<Row>& rows, bool prose) {
  Html head;
  for (const Html& name : header) head += Markup(R"(<th scope="col">{}</th>)", name);
  Html body;
  for (const Row& row : rows) {
    Html cells = Markup(R"(<th scope="row">{}</th>)", row.front());
    // A narrow screen stacks the cells, and shows each one's heading beside it.
    for (size_t i = 1; i < row.size(); ++i)
      cells += Markup(R"(<td data-name="{}">{}</td>)", header[i], row[i]);
    body += Markup("<tr>{}</tr>\n", cells);
  }
  return Markup(R"(<table class="{}"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>)",
                prose ? "prose" : "figures", head, body);
}

}  // namespace driftgate::report
