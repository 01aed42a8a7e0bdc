#include "lib/fleet/sensor_list.h"

#include "tests/support/testing.h"

namespace driftgate {
namespace {

// The higher its number, the busier a sensor is. The first is silent, and the second a canary.
v1::FleetStatus ShortenedFleet(int sensors) {
  v1::FleetStatus fleet;
  for (int number = 0; number < sensors; ++number) {
    v1::SensorStatus& sensor = *fleet.add_sensors();
    sensor.set_name(fmt::format("edge-{:04}", number));
    sensor.set_in_contact(number != 0);
    sensor.set_canary(number == 1);
    sensor.mutable_received()->set_flows(1000 + number);
    sensor.mutable_report()->set_flows_per_second(2);
  }
  SumUpSensors(fleet);
  ShortenSensorList(fleet);
  return fleet;
}

TEST(SensorList, KeepsThoseThatMatterByNameAndCountsAll) {
  const v1::FleetStatus fleet = ShortenedFleet(1000);
  ASSERT_EQ(fleet.sensors_size(), kSensorsListed);
  EXPECT_EQ(fleet.sensors(0).name(), "edge-0000");
  EXPECT_EQ(fleet.sensors(1).name(), "edge-0001");
  EXPECT_EQ(fleet.sensors(2).name(), "edge-0952");
  EXPECT_EQ(fleet.totals().sensors(), 1000);
  EXPECT_EQ(fleet.totals().in_contact(), 999);
  EXPECT_EQ(fleet.totals().in_trouble(), 1);
  EXPECT_EQ(fleet.totals().flows_per_second(), 2 * 999);
}

TEST(SensorList, DoesNotGrowWithTheFleet) {
  EXPECT_EQ(ShortenedFleet(5000).ByteSizeLong(), ShortenedFleet(500).ByteSizeLong());
  EXPECT_EQ(ShortenedFleet(3).sensors_size(), 3);
}

}  // namespace
}  // namespace driftgate
