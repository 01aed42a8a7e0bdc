#include <cmath>

#include "tools/synth/office/benign.h"

namespace driftgate::synth {
namespace {

constexpr Talk kPage{.seconds = 12, .sent = 2500, .received = 60e3, .spread = 1.2};
constexpr Talk kPoll{.seconds = 0.4, .sent = 1400, .received = 4800, .spread = 0.1};

// A rank below `count`, by Zipf's law: a few sites get most visits, and many get one.
int PopularRank(Actor& user, double count) {
  return static_cast<int>(std::pow(count, user.random().Unit()));
}

void OpenPage(Actor& user, double now) {
  const int rank = PopularRank(user, 20'000);
  const Service site{fmt::format("www.site{}.example", rank), 2};
  Talk page = kPage;
  if (rank % 11 == 10) {
    page.port = 80;
    page.service = "http";
  }
  if (rank % 41 == 40) {
    // The server is dead. The browser tries twice, and the user reloads a few times.
    page.ending = rank % 2 == 0 ? Ending::kUnanswered : Ending::kRefused;
    for (size_t tries = 1 + user.random().Below(5); tries > 0; --tries) {
      user.Visit(now, site, page);
      user.Visit(now + 0.25, site, page);
      now += user.Between(5, 40);
    }
    return;
  }
  if (user.Chance(0.02)) user.Ask(now, {fmt::format("www.stie{}.example", rank)});
  if (user.Chance(0.01)) page.received = 40e6;
  user.Visit(now, site, page);
  for (size_t parts = user.random().Below(7); parts > 0; --parts) {
    now += user.Between(0.1, 0.8);
    const int part = PopularRank(user, 300);
    Talk fetch = kPage;
    if (user.Chance(0.2)) fetch.ending = Ending::kReset;
    if (user.Chance(0.01)) fetch.ending = Ending::kUnanswered;
    const std::string_view cdn = part % 3 == 0 ? "near cdn" : "far cdn";
    user.Visit(now, {fmt::format("static.assets{}.example", part), 40, 120, cdn}, fetch);
  }
}

void JoinCall(Actor& user, double now) {
  const double seconds = user.Between(15, 70) * kMinute;
  user.Visit(now, {"join.meetings.example", 4}, kPage);
  // The media relay's address comes inside TLS, so no lookup names it.
  user.Connect(now + 3, OutsideAddress("media relays", user.random().Below(60)),
               {3478, "-", Transport::kUdp, seconds, seconds * 110e3, seconds * 160e3, 0.3});
}

void AddPerson(Actor& user, const Hosts& hosts) {
  user.WhileInUse(Pace::About(user.Between(12, 45) * kMinute), OpenPage);
  user.WhileInUse(Pace::About(7 * kHour), JoinCall);
  user.WhileInUse(Pace::About(kHour), [&hosts](Actor& self, double now) {
    self.Connect(now, hosts.files.address, {445, "smb", Transport::kTcp, 90, 60e3, 700e3, 1.6});
  });
  const Host& printer = hosts.printers[user.random().Below(hosts.printers.size())];
  user.WhileInUse(Pace::About(8 * kHour), [&printer](Actor& self, double now) {
    self.Connect(now, printer.address, {161, "snmp", Transport::kUdp, 0.01, 78, 90});
    self.Connect(now + 1, printer.address, {9100, "-", Transport::kTcp, 8, 900e3, 200, 1.1});
  });
  if (user.Chance(0.6)) {
    user.WhileInUse(Pace::About(50 * kMinute), [](Actor& self, double now) {
      // Now and then someone drops a video into the synced folder.
      const double bytes = self.Chance(0.01) ? 200e6 : 400e3;
      self.Visit(now, {"sync.drive.example", 12},
                 {.seconds = 2 + bytes / 3e6, .sent = bytes, .received = 9000, .spread = 1});
    });
  }
}

void AddMailAndChat(Actor& computer) {
  Talk mail = kPoll;
  if (computer.Chance(0.2)) mail.port = 993;
  computer.WhileOn(Pace::Every(10 * kMinute), [mail](Actor& self, double now) {
    Talk talk = mail;
    if (self.Chance(0.25)) talk.received *= self.Between(3, 80);
    self.Visit(now, {"mail.postbox.example", 8, kHour}, talk);
  });
  if (computer.Chance(0.2)) {
    computer.WhileInUse(Pace::Every(90, 0.1), [](Actor& self, double now) {
      self.Visit(now, {"poll.chatter.example", 6, kHour}, kPoll);
    });
  } else {
    computer.KeepOpen({"socket.chatter.example", 6},
                      {.seconds = 5 * kHour, .sent = 200e3, .received = 900e3, .spread = 0.7});
  }
}

void AddOperatingSystem(Actor& computer, const Hosts& hosts) {
  const std::string& controller = hosts.controller.address;
  computer.WhileOn(Pace::Every(2048, 0),
                   [&controller](Actor& self, double now) { self.Connect(now, controller, kNtp); });
  // Group policy.
  computer.WhileOn(Pace::Every(105 * kMinute, 0.15), [&controller](Actor& self, double now) {
    self.Connect(now, controller, {88, "krb_tcp", Transport::kTcp, 0.01, 1600, 1700, 0.05});
    self.Connect(now + 0.1, controller, {389, "ldap_tcp", Transport::kTcp, 0.1, 2900, 8000, 0.2});
    self.Connect(now + 0.2, controller, {135, "dce_rpc", Transport::kTcp, 12, 330, 280});
    self.Connect(now + 0.3, controller, {445, "smb", Transport::kTcp, 14, 7000, 9000, 0.3});
  });
  computer.WhileOn(Pace::Every(3 * kHour, 0.2), [](Actor& self, double now) {
    self.Visit(now, {"check.updates.example", 4}, kPoll);
    if (!self.Chance(0.08)) return;
    self.Visit(now + 2, {"download.updates.example", 40, 120, "near cdn"},
               {80, "http", Transport::kTcp, 40, 900, 90e6, 1});
  });
  computer.WhileOn(Pace::Every(30 * kMinute, 0.05), [](Actor& self, double now) {
    self.Visit(now, {"events.telemetry.example", 20, 60},
               {.seconds = 1, .sent = 7000, .received = 4500, .spread = 0.3});
  });
  computer.KeepOpen({"channel.push.example", 30},
                    {.seconds = 2 * kDay, .sent = 90e3, .received = 140e3, .spread = 0.6});
  // The antivirus asks about each new file by putting its hash into a name.
  computer.WhileInUse(Pace::About(2 * kHour), [](Actor& self, double now) {
    for (int files = PopularRank(self, 25); files > 0; --files) {
      now += self.Between(0.05, 2);
      self.Ask(now, {self.Encoded(52) + ".reputation.antivirus.example", RecordType::kA,
                     self.Chance(0.7) ? "127.0.0.2" : ""});
    }
  });
  computer.WhileOn(Pace::About(2 * kHour), [](Actor& self, double now) {
    self.Connect(now, "239.255.255.250",
                 {1900, "-", Transport::kUdp, 3, 700, 0, 0, Ending::kUnanswered});
  });
}

void AddAdministrator(Actor& user, const Hosts& hosts) {
  user.WhileInUse(Pace::About(40 * kMinute), [&hosts](Actor& self, double now) {
    const std::vector<const Host*> servers = hosts.Servers();
    const Host* server = servers[self.random().Below(servers.size())];
    const bool windows = server == &hosts.controller || server == &hosts.files;
    self.Connect(now, server->address,
                 windows ? Talk{3389, "ssl", Transport::kTcp, 900, 800e3, 9e6, 1}
                         : Talk{22, "ssh", Transport::kTcp, 400, 20e3, 150e3, 1.4});
  });
  // The help desk.
  user.WhileInUse(Pace::About(3 * kHour), [&hosts](Actor& self, double now) {
    const Host& desk = hosts.workstations[1 + self.random().Below(hosts.workstations.size() - 1)];
    if (!desk.IsOn(now)) return;
    self.Connect(now, desk.address, {3389, "ssl", Transport::kTcp, 600, 500e3, 6e6, 0.7});
  });
}

// A BitTorrent client. Its peers listen on ports of their own, and about half have left.
void AddFileSharing(Actor& client) {
  client.WhileOn(Pace::About(12), [](Actor& self, double now) {
    const size_t peer = self.random().Below(4000);
    const uint64_t traits = DeriveSeed(0, "peer", peer);
    const auto port = static_cast<uint16_t>(traits % 5 == 0 ? 6881 : 10'000 + traits % 50'000);
    Talk talk = self.Chance(0.7) ? Talk{port, "-", Transport::kUdp, 0.2, 104, 300, 0.1}
                                 : Talk{port, "-", Transport::kTcp, 60, 30e3, 150e3, 2};
    if (peer % 2 == 0) talk.ending = peer % 10 == 0 ? Ending::kRefused : Ending::kUnanswered;
    self.Connect(now, OutsideAddress("peers", peer), talk);
  });
  client.WhileOn(Pace::Every(30 * kMinute), [](Actor& self, double now) {
    self.Visit(now, {"tracker.swarm.example"}, {6969, "http", Transport::kTcp, 0.3, 380, 700, 0.1});
  });
}

// A web application that refreshes itself for as long as its tab is open.
void AddDashboard(Actor& user) {
  user.WhileInUse(Pace::Every(30, 0.02), [](Actor& self, double now) {
    Talk talk = kPoll;
    if (self.Chance(0.1)) talk.received *= self.Between(2, 40);
    self.Visit(now, {"app.ticket-board.example", 2, 300}, talk);
  });
}

}  // namespace

void AddWorkstations(Simulation& simulation) {
  const Hosts& hosts = simulation.hosts();
  for (size_t index = 0; index < hosts.workstations.size(); ++index) {
    Actor& actor = simulation.AddActor(hosts.workstations[index]);
    AddPerson(actor, hosts);
    AddMailAndChat(actor);
    AddOperatingSystem(actor, hosts);
    if (index == kAdministrator) AddAdministrator(actor, hosts);
    if (index == kFileSharer) AddFileSharing(actor);
    if (index == kFirstDashboardUser || index == kSecondDashboardUser) AddDashboard(actor);
  }
}

}  // namespace driftgate::synth
