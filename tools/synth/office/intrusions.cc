#include "tools/synth/office/intrusions.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace driftgate::synth {
namespace {

class Planter {
 public:
  Planter(Simulation& simulation, Time origin)
      : simulation_(simulation),
        hosts_(simulation.hosts()),
        origin_(origin),
        random_(simulation.seed(), "office intrusions"),
        victims_(random_.Choose(SIZE_MAX, hosts_.workstations.size() - kFirstOrdinaryWorkstation)) {
  }

  void Beacon();
  void ScanAndMove();
  void Guessing();
  void Exfiltration();
  void DnsTunnel();
  void OrphanedBot();

  std::vector<PlantedIntrusion> TakePlanted() { return std::move(planted_); }

 private:
  // A workstation that no other intrusion has.
  const Host& NextVictim() {
    return hosts_.workstations[kFirstOrdinaryWorkstation + victims_[next_victim_++]];
  }

  // Between 10:00 and 13:00 on a workday, when every workstation has three hours left to run.
  double DrawStart() {
    int day = 0;
    if (simulation_.days() > 1) {
      do {
        day = 1 + static_cast<int>(random_.Below(simulation_.days() - 1));
      } while (!IsWorkday(day));
    }
    return day * kDay + std::floor((10 + 3 * random_.Unit()) * kHour);
  }

  std::string DrawAddress() { return OutsideAddress("rented servers", random_.Below(10'000)); }

  void List(const Actor& intruder, std::string kind, double start, std::string description,
            std::string reached = "") {
    planted_.push_back({intruder.host().address, std::move(kind), origin_ + FromSeconds(start),
                        std::move(reached), std::move(description)});
  }

  Simulation& simulation_;
  const Hosts& hosts_;
  Time origin_;
  Random random_;
  std::vector<size_t> victims_;
  size_t next_victim_ = 0;
  std::vector<PlantedIntrusion> planted_;
};

void Planter::Beacon() {
  Actor& implant = simulation_.AddIntruder(NextVictim());
  const double start = DrawStart();
  const double sleep = std::round(implant.Between(45, 180));
  const double jitter = implant.Between(0.15, 0.4);
  const Service server{"api.font-metrics.example", 1, 300};
  implant.Repeat(start, simulation_.end(), Pace::Every(sleep, jitter),
                 [server](Actor& self, double now) {
                   Talk talk{.seconds = 0.3, .sent = 1050, .received = 2300, .spread = 0.03};
                   // The operator has left a task, or collects its result.
                   if (self.Chance(0.03)) talk.received *= self.Between(2, 100);
                   if (self.Chance(0.03)) talk.sent *= self.Between(2, 60);
                   self.Visit(now, server, talk);
                 });
  List(implant, "beacon", start,
       fmt::format("An implant calls {} over HTTPS every {:.0f} s, with {:.0f}% jitter",
                   server.name, sleep, 100 * jitter));
}

void Planter::ScanAndMove() {
  Actor& intruder = simulation_.AddIntruder(NextVictim());
  const double start = DrawStart();
  const std::string& own = intruder.host().address;
  const std::string subnet = own.substr(0, own.rfind('.') + 1);
  double now = start;
  for (const size_t last : intruder.random().Choose(254, 254)) {
    const std::string target = subnet + std::to_string(last + 1);
    if (target == own) continue;
    const bool present = std::ranges::any_of(
        hosts_.workstations, [&](const Host& host) { return host.address == target; });
    intruder.Connect(
        now, target,
        {.port = 445, .seconds = 0.002, .ending = present ? Ending::kReset : Ending::kUnanswered});
    now += intruder.Between(0.2, 2);
  }
  List(intruder, "sweep", start, fmt::format("An intruder scans {}0/24 for SMB", subnet));

  now += intruder.Between(10, 30) * kMinute;
  const double move = std::floor(now);
  std::string reached;
  for (int count = 0; count < 3; ++count) {
    const std::string& target = NextVictim().address;
    intruder.Connect(now, target, {445, "smb", Transport::kTcp, 25, 450e3, 9000, 0.2});
    intruder.Connect(now + 2, target, {135, "dce_rpc", Transport::kTcp, 15, 330, 280});
    intruder.Connect(now + 3, target, {49'668, "dce_rpc", Transport::kTcp, 15, 3800, 1900, 0.1});
    intruder.Connect(now + 60, target, {5985, "http", Transport::kTcp, 200, 70e3, 250e3, 0.6});
    now += intruder.Between(4, 15) * kMinute;
    reached += (reached.empty() ? "" : ",") + target;
  }
  List(intruder, "lateral", move,
       "The intruder copies a service to three workstations, starts it, and returns over WinRM",
       reached);
}

void Planter::Guessing() {
  Actor& server = simulation_.AddIntruder(hosts_.web);
  const double start = DrawStart();
  const std::string guesser = DrawAddress();
  const size_t guesses = 150 + random_.Below(300);
  double now = start;
  for (size_t guess = 0; guess < guesses; ++guess) {
    server.Accept(now, guesser, {22, "ssh", Transport::kTcp, 4, 1300, 1900, 0.03});
    now += server.Between(5, 15);
  }
  server.Accept(now, guesser, {22, "ssh", Transport::kTcp, 25 * kMinute, 90e3, 600e3, 0.3});
  List(server, "guessing", start,
       fmt::format("{} tries {} SSH passwords on the web server, and gets in", guesser, guesses));
}

void Planter::Exfiltration() {
  Actor& thief = simulation_.AddIntruder(NextVictim());
  const double start = DrawStart();
  const size_t parts = 8 + random_.Below(16);
  const Service drop{"put.parcel-store.example", 2};
  constexpr double kPartBytes = 100e6;
  thief.Connect(start, hosts_.files.address,
                {445, "smb", Transport::kTcp, 8 * kMinute, 3e6,
                 1.3 * kPartBytes * static_cast<double>(parts)});
  double now = start + 15 * kMinute;
  for (size_t part = 0; part < parts; ++part) {
    const Talk upload{.seconds = 70, .sent = kPartBytes, .received = 7000, .spread = 0.02};
    now += thief.Visit(now, drop, upload).talk.seconds + 1;
  }
  List(thief, "upload", start,
       fmt::format("A thief copies from the file server, and sends {} archives of 100 MB to {}",
                   parts, drop.name));
}

void Planter::DnsTunnel() {
  Actor& implant = simulation_.AddIntruder(NextVictim());
  const double start = DrawStart();
  constexpr std::string_view kDomain = "t.zone-sync.example";
  implant.Repeat(start, start + 2 * kHour, Pace::About(4), [kDomain](Actor& self, double now) {
    std::string name = self.Encoded(60) + ".";
    name += self.Encoded(10 + self.random().Below(50));
    const std::string reply = self.Encoded(16 + self.random().Below(120));
    self.Ask(now, {fmt::format("{}.{}", name, kDomain), RecordType::kTxt,
                   fmt::format("TXT {} {}", reply.size(), reply)});
  });
  List(implant, "dns-tunnel", start,
       fmt::format("For two hours an implant carries data in TXT lookups under {}", kDomain));
}

void Planter::OrphanedBot() {
  Actor& bot = simulation_.AddIntruder(hosts_.devices[random_.Below(hosts_.devices.size())]);
  const double start = DrawStart();
  const std::string server = DrawAddress();
  const auto port = static_cast<uint16_t>(1024 + random_.Below(40'000));
  bot.Repeat(start, simulation_.end(), Pace::Every(bot.Between(20, 60), 0.2),
             [server, port](Actor& self, double now) {
               self.Connect(now, server, {.port = port, .ending = Ending::kUnanswered});
             });
  List(bot, "retrying", start,
       fmt::format("A bot on a smart device keeps calling its dead control server, {}:{}", server,
                   port));
}

}  // namespace

std::vector<PlantedIntrusion> PlantIntrusions(Simulation& simulation, Time origin) {
  Planter planter(simulation, origin);
  planter.Beacon();
  planter.ScanAndMove();
  planter.Guessing();
  planter.Exfiltration();
  planter.DnsTunnel();
  planter.OrphanedBot();
  std::vector<PlantedIntrusion> planted = planter.TakePlanted();
  std::ranges::stable_sort(planted, {}, &PlantedIntrusion::start);
  return planted;
}

}  // namespace driftgate::synth
