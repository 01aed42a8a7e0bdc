#include <iterator>

#include "tools/synth/office/benign.h"

namespace driftgate::synth {
namespace {

void AddServerChores(Actor& server, const Hosts& hosts, double end) {
  server.WhileOn(Pace::Every(1024, 0), [](Actor& self, double now) {
    self.Visit(now, {"pool.clocks.example", 4, kDay}, kNtp);
  });
  server.WhileOn(Pace::Every(6 * kHour, 0.3), [](Actor& self, double now) {
    self.Visit(now, {"mirror.packages.example", 3},
               {80, "http", Transport::kTcp, 3, 900, 4e5, 1.5});
  });
  if (server.host().address == hosts.backup.address) {
    server.Repeat(2.5 * kHour, end, Pace::Every(kDay, 0.001), [](Actor& self, double now) {
      for (int stream = 0; stream < 4; ++stream) {
        self.Visit(now + stream, {"vault.offsite.example", 8},
                   {.seconds = 50 * kMinute, .sent = 2e9, .received = 400e3, .spread = 0.3});
      }
    });
    return;
  }
  server.Repeat(server.Between(0.5, 1.5) * kHour, end, Pace::Every(kDay, 0.001),
                [&hosts](Actor& self, double now) {
                  self.Connect(now, hosts.backup.address,
                               {22, "ssh", Transport::kTcp, 10 * kMinute, 1.5e9, 2e6, 0.5});
                });
}

// Pings every host, asleep or not, and checks the servers and printers more closely.
void AddMonitoring(Actor& monitor, const Hosts& hosts) {
  monitor.WhileOn(Pace::Every(10 * kMinute, 0), [all = hosts.All()](Actor& self, double now) {
    for (const Host* host : all) {
      if (host->address == self.host().address) continue;
      now += 0.05;
      const Ending ending = host->IsOn(now) ? Ending::kClosed : Ending::kUnanswered;
      self.Connect(now, host->address, {0, "-", Transport::kIcmp, 0.001, 56, 56, 0, ending});
    }
  });
  monitor.WhileOn(Pace::Every(5 * kMinute, 0), [&hosts](Actor& self, double now) {
    for (const Host* server : {&hosts.resolver, &hosts.backup, &hosts.web}) {
      // It reads the SSH banner and hangs up.
      self.Connect(now, server->address, {22, "ssh", Transport::kTcp, 0.02, 24, 41});
    }
    for (const Host* server : {&hosts.controller, &hosts.files}) {
      self.Connect(now, server->address, {9182, "http", Transport::kTcp, 0.3, 250, 30e3, 0.02});
    }
    for (const Host& printer : hosts.printers) {
      self.Connect(now, printer.address, {161, "snmp", Transport::kUdp, 0.02, 320, 410});
    }
  });
}

// Each smart device has a vendor's cloud to itself.
void AddDevice(Actor& device, size_t index) {
  constexpr std::string_view kKinds[] = {"camera", "thermostat", "television", "doorlock"};
  constexpr uint16_t kChannelPorts[] = {443, 8883, 5223, 443};
  constexpr double kReportSeconds[] = {2 * kMinute, 5 * kMinute, kMinute, 15 * kMinute};
  const size_t kind = index % std::size(kKinds);
  const std::string vendor = fmt::format("{}-maker{}.example", kKinds[kind], index);
  device.KeepOpen({"link." + vendor, 3}, {.port = kChannelPorts[kind],
                                          .seconds = 3 * kDay,
                                          .sent = 500e3,
                                          .received = 300e3,
                                          .spread = 0.5});
  device.WhileOn(Pace::Every(kReportSeconds[kind]), [vendor](Actor& self, double now) {
    self.Visit(now, {"status." + vendor, 3},
               {.seconds = 0.5, .sent = 1100, .received = 4100, .spread = 0.01});
  });
  device.WhileOn(Pace::Every(kHour),
                 [vendor](Actor& self, double now) { self.Visit(now, {"time." + vendor}, kNtp); });
  device.WhileOn(Pace::Every(12 * kHour), [vendor](Actor& self, double now) {
    self.Visit(now, {"firmware." + vendor}, {80, "http", Transport::kTcp, 0.2, 210, 340});
  });
}

void AddInternet(Actor& web) {
  web.WhileOn(Pace::About(90), [](Actor& self, double now) {
    const std::string visitor = OutsideAddress("visitors", self.random().Below(5000));
    for (size_t count = 1 + self.random().Below(4); count > 0; --count) {
      now += self.Between(0, 5);
      self.Accept(now, visitor, {.seconds = 6, .sent = 1800, .received = 90e3, .spread = 1.1});
    }
  });
  web.WhileOn(Pace::Every(kMinute), [](Actor& self, double now) {
    self.Accept(now, OutsideAddress("uptime checker"), {.sent = 720, .received = 5900});
  });
  // The scanning that any public address sees. It is aimed at nobody, so it counts as benign.
  web.WhileOn(Pace::About(20), [](Actor& self, double now) {
    constexpr uint16_t kSought[] = {22, 23, 80, 445, 1433, 3306, 3389, 5900, 6379, 8080};
    const auto port =
        static_cast<uint16_t>(self.Chance(0.6) ? kSought[self.random().Below(std::size(kSought))]
                                               : 1024 + self.random().Below(64'000));
    Talk probe{port, "-", Transport::kTcp, 0.4, 90, 400, 0.5, Ending::kReset};
    if (port != 22 && port != 80) probe.ending = Ending::kUnanswered;
    self.Accept(now, OutsideAddress("scanners", self.random().Below(6000)), probe);
  });
}

}  // namespace

void AddInfrastructure(Simulation& simulation) {
  const Hosts& hosts = simulation.hosts();
  for (const Host* server : hosts.Servers()) {
    AddServerChores(simulation.AddActor(*server), hosts, simulation.end());
  }
  AddMonitoring(simulation.AddActor(hosts.monitor), hosts);
  AddInternet(simulation.AddActor(hosts.web));
  for (const Host& printer : hosts.printers) {
    simulation.AddActor(printer).WhileOn(Pace::Every(kHour), [](Actor& self, double now) {
      self.Visit(now, {"supplies.printer-maker.example"}, {.sent = 2300, .received = 3900});
    });
  }
  for (size_t index = 0; index < hosts.devices.size(); ++index) {
    AddDevice(simulation.AddActor(hosts.devices[index]), index);
  }
}

}  // namespace driftgate::synth
