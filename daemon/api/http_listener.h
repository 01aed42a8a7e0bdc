// The HTTP server as the settings describe it.
#pragma once

#include <memory>

#include <grpcpp/channel.h>

#include "daemon/access/access.h"
#include "daemon/http/server.h"
#include "lib/config/settings.h"

namespace driftgate {

// Refuses `http.*` settings that StartHttp would refuse, without listening.
absl::Status CheckHttpSettings(const ServiceOptions& options);

// Null unless `http.listen` is set. It must not outlive `access` or the server behind `api`.
absl::StatusOr<std::unique_ptr<HttpServer>> StartHttp(const ServiceOptions& options,
                                                      std::shared_ptr<grpc::Channel> api,
                                                      Access& access);

// Reads the TLS files again. If they cannot be used, it logs why and the old ones hold.
void RenewHttpCertificate(const TlsOptions& tls, HttpServer& server);

}  // namespace driftgate
