#include "daemon/api/rpc.h"
#include "daemon/api/services.h"
#include "daemon/roles/intel_keeper.h"
#include "driftgate/v1/indicator_service.grpc.pb.h"
#include "lib/incident/indicator_table.h"
#include "lib/intel/indicator_reader.h"

namespace driftgate {
namespace {

constexpr int64_t kMaxIndicatorLists = 100;
constexpr size_t kMaxIndicatorUploadBytes = 64 << 20;
constexpr Duration kUsualListLife = std::chrono::days(30);
constexpr Duration kLongestListLife = std::chrono::days(367);

int64_t SizeOf(const v1::IndicatorList& list) {
  return list.addresses() + list.networks() + list.domains();
}

absl::StatusOr<v1::IndicatorList> NewList(const v1::ImportIndicatorsRequest& request, Time now) {
  v1::IndicatorList list;
  list.set_source(std::string(Trim(request.source())));
  if (list.source().empty() || Printable(list.source()) != list.source())
    return InvalidArgument("a list needs a source: a name without control characters");
  RETURN_IF_ERROR(CheckLength("source", list.source(), kMaxIndicatorSourceBytes));
  const int64_t expiry = request.has_expire_time() ? request.expire_time().seconds()
                                                   : ToProto(now + kUsualListLife).seconds();
  if (expiry <= ToProto(now).seconds() || expiry > ToProto(now + kLongestListLife).seconds())
    return InvalidArgument("a list must expire within the year to come");
  list.mutable_expire_time()->set_seconds(expiry);
  *list.mutable_import_time() = ToProto(now);
  return list;
}

// Returns how many of them had expired when the list was imported.
int64_t CountEntries(const Indicators& indicators, v1::IndicatorList& list) {
  int64_t expired = 0;
  indicators.ForEach([&](const internal::Indicator& entry, uint32_t) {
    if (!entry.domain().empty()) {
      list.set_domains(list.domains() + 1);
    } else if (entry.prefix_bits() < 8 * entry.address().size()) {
      list.set_networks(list.networks() + 1);
    } else {
      list.set_addresses(list.addresses() + 1);
    }
    if (entry.expire_seconds() != 0 && entry.expire_seconds() <= list.import_time().seconds())
      ++expired;
  });
  return expired;
}

absl::Status CheckRoomFor(const v1::IndicatorList& list, const IndicatorTable& table) {
  int64_t lists = 1;
  int64_t indicators = SizeOf(list);
  for (const IndicatorTable::Held& other : table.InForce()) {
    if (other.list.source() == list.source()) continue;
    ++lists;
    indicators += SizeOf(other.list);
  }
  if (lists <= kMaxIndicatorLists && indicators <= kMaxIndicators) return absl::OkStatus();
  return FailedPrecondition("that would pass the limit of {} lists or {} indicators; end a list",
                            kMaxIndicatorLists, kMaxIndicators);
}

class IndicatorService final : public GuardedService<v1::IndicatorService> {
 public:
  using GuardedService::GuardedService;

  grpc::Status ListIndicatorLists(grpc::ServerContext* context,
                                  const v1::ListIndicatorListsRequest* request,
                                  v1::ListIndicatorListsResponse* response) override {
    return Read(context, *request, [&](const Tables& tables, const Controller&) -> absl::Status {
      const IndicatorTable table(tables.db);
      RETURN_IF_ERROR(FillPage(*request, std::bind_front(&IndicatorTable::List, &table),
                               &v1::IndicatorList::id, *response->mutable_lists(), *response));
      if (response->lists().empty()) return absl::OkStatus();
      std::map<std::string, v1::IndicatorMatches> matches = table.Matches();
      for (v1::IndicatorList& list : *response->mutable_lists())
        *list.mutable_matches() = matches[list.source()];
      return absl::OkStatus();
    });
  }

  grpc::Status ImportIndicators(grpc::ServerContext* context,
                                grpc::ServerReader<v1::ImportIndicatorsRequest>* reader,
                                v1::ImportIndicatorsResponse* response) override {
    v1::ImportIndicatorsRequest request;
    return Serve(context, request, [&](const Pass& pass) -> absl::Status {
      reader->Read(&request);
      v1::IndicatorList& list = *response->mutable_list();
      ASSIGN_OR_RETURN(list, NewList(request, WallTime()));
      ASSIGN_OR_RETURN(*list.mutable_author(), pass.Author(request.author()));
      std::string file = request.chunk();
      for (; reader->Read(&request); file += request.chunk()) {
        if (file.size() + request.chunk().size() > kMaxIndicatorUploadBytes) {
          return InvalidArgument("the file is over the limit of {} MiB; compress it",
                                 kMaxIndicatorUploadBytes >> 20);
        }
      }
      // Half a list must not replace a whole one.
      if (context->IsCancelled()) return absl::CancelledError("the upload was cut short");
      RETURN_IF_ERROR(pass.Check());
      return Import(file, *response);
    });
  }

  grpc::Status EndIndicatorList(grpc::ServerContext* context,
                                const v1::EndIndicatorListRequest* request,
                                v1::IndicatorList* ended) override {
    const auto end = [&](Tables& tables, Time now) -> absl::StatusOr<std::string> {
      IndicatorTable table(tables.db);
      for (const IndicatorTable::Held& held : table.InForce()) {
        if (held.list.id() != request->id()) continue;
        table.End(*ended = held.list, now);
        return "ended the list of indicators " + Quote(ended->source());
      }
      return NotFound("no list {} is in force; `driftgate indicators` shows them", request->id());
    };
    return Serve(context, *request, [&](const Pass& pass) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string author, pass.Author(request->author()));
      return Change(author, end);
    });
  }

 private:
  absl::Status Import(const std::string& file, v1::ImportIndicatorsResponse& response) {
    v1::IndicatorList& list = *response.mutable_list();
    ASSIGN_OR_RETURN(IndicatorReading reading,
                     At(Quote(list.source()), ReadIndicators(file, backend().intel.home())));
    response.set_rejected(reading.rejected);
    response.set_ignored(reading.ignored);
    response.mutable_problems()->Add(reading.problems.begin(), reading.problems.end());
    const int64_t expired = CountEntries(reading.list, list);
    if (expired > 0) {
      response.add_problems(fmt::format("{} had already expired, and can match only older traffic",
                                        Counted(expired, "indicator")));
    }
    list.set_format(reading.format);
    reading.list.head().set_source(list.source());
    *reading.list.head().mutable_expire_time() = list.expire_time();
    const std::string packed = reading.list.Pack();
    return Change(list.author(), [&](Tables& tables, Time) -> absl::StatusOr<std::string> {
      IndicatorTable table(tables.db);
      RETURN_IF_ERROR(CheckRoomFor(list, table));
      table.Put(list, packed);
      return fmt::format("imported {} from {}, until {}", Counted(SizeOf(list), "indicator"),
                         Quote(list.source()), FormatTime(FromProto(list.expire_time())));
    });
  }

  absl::Status Change(const std::string& author, const Coordinator::UserChange& change) {
    RETURN_IF_ERROR(coordinator().Record(MakeActor(author), change));
    return backend().intel.Enforce(WallTime());
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeIndicatorService(const Backend& backend) {
  return std::make_unique<IndicatorService>(backend);
}

}  // namespace driftgate
