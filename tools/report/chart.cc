#include "tools/report/chart.h"

#include <cmath>

#include <absl/strings/escaping.h>

#include "daemon/http/embedded.h"
#include "lib/base/codec.h"
#include "lib/base/json.h"

namespace driftgate::report {
namespace {

// More digits would only make the page larger.
double Trimmed(double value) { return std::round(value * 1e5) / 1e5; }

Json ScaleSpec(const Scale& scale, bool widened) {
  Json spec = {{widened ? "suggestedMin" : "min", scale.min},
               {widened ? "suggestedMax" : "max", scale.max},
               {"labelled", scale.labelled},
               {"grid", scale.grid},
               {"whole", scale.unit == Unit::kCount}};
  Json& format = spec["format"];
  format["maximumSignificantDigits"] = 4;
  if (scale.unit == Unit::kCount) format["notation"] = "compact";
  if (scale.unit == Unit::kShare) format["style"] = "percent";
  if (scale.unit == Unit::kPoints) format["signDisplay"] = "exceptZero";
  return spec;
}

Json LayerSpec(const Layer& layer) {
  Json spec = {{"shape", layer.shape},
               {"colour", layer.colour},
               {"size", layer.size},
               {"opacity", layer.opacity},
               {"points", Json::array()}};
  if (layer.dashed) spec["dash"] = {4, 3};
  if (layer.upside_down) spec["upsideDown"] = true;
  for (const Mark& mark : layer.points) {
    Json& point = spec["points"].emplace_back();
    point["x"] = Trimmed(mark.x);
    if (mark.y) point["y"] = Trimmed(*mark.y);
    if (!mark.title.empty()) point["title"] = mark.title;
  }
  return spec;
}

std::string KitSource() {
  std::string source;
  for (const char* name : {"chart.min.js", "chart_kit.js"})
    source.append(ChartFiles().at(name)).append("\n");
  return source;
}

}  // namespace

Html DrawChart(const Chart& chart) {
  Json spec = {{"height", chart.height},
               {"margins", {chart.left_margin, chart.right_margin}},
               {"x", ScaleSpec(chart.x, /*widened=*/false)},
               {"y", ScaleSpec(chart.y, chart.y.labelled)},
               {"layers", Json::array()}};
  for (const Layer& layer : chart.layers) {
    if (!layer.points.empty()) spec["layers"].push_back(LayerSpec(layer));
  }
  return Markup(R"(<driftgate-chart aria-hidden="true" data-spec="{}"></driftgate-chart>)",
                Dump(spec));
}

Html ChartScript() { return Html::Script(KitSource()); }

std::string ChartScriptPolicy() {
  return "script-src 'sha256-" + absl::Base64Escape(Sha256(KitSource())) + "'";
}

}  // namespace driftgate::report
