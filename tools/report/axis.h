// Reports draw their own SVG, as they run no script and so cannot use the console's Chart.js.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace driftgate::report {

// A scale with ticks at round values. Positions are percentages, so that a chart takes any width
// while its text keeps its size.
class Axis {
 public:
  // Counts; shares, as percentages; or differences of shares, as points.
  enum class Unit : uint8_t { kCount, kShare, kPoints };

  // The round range that holds both values. One of shares stays within 0 and 1.
  static Axis Covering(double least, double most, Unit unit);
  // From 0 to exactly `last`.
  static Axis UpTo(int64_t last);

  // From 0 at the low end to 100 at the high end.
  double Position(double value) const;
  std::vector<double> Ticks() const;
  std::string Label(double tick) const;

 private:
  Axis(double low, double high, double step, Unit unit)
      : low_(low), high_(high), step_(step), unit_(unit) {}

  double low_;
  double high_;
  double step_;
  Unit unit_;
};

// For an attribute: "12.5%".
std::string Along(double position);

}  // namespace driftgate::report
