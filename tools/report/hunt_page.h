#pragma once

#include "lib/study/hunt.h"
#include "tools/report/provenance.h"

namespace driftgate::report {

// The suspect hosts, and for each a timeline of its findings.
Html HuntPage(const HuntResult& result, const Provenance& run);

}  // namespace driftgate::report
