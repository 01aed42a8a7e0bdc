#include <functional>

#include "lib/model/learner.h"
#include "lib/model/model.h"
#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

internal::ModelBundle SmallBundle() {
  Random random(1, "rows");
  const Evidence rows = MakeEvidence(Regime::kOld, 20, random);
  internal::ModelBundle bundle;
  *bundle.mutable_schema() = TestSchema();
  *bundle.add_members() = TrainMember(rows, {"svm"}, 1).value();
  bundle.mutable_training()->Add(rows.begin(), rows.end());
  internal::Baseline& baseline = *bundle.mutable_baseline();
  *baseline.mutable_projection() = bundle.members(0).preprocessing();
  for (internal::FloatMatrix* points :
       {baseline.mutable_reference(), baseline.mutable_calibration()}) {
    points->set_columns(baseline.projection().components().columns());
    points->mutable_values()->Resize(static_cast<int>(points->columns()), 0);
  }
  for (int feature = 0; feature < 4; ++feature) baseline.add_profiles();
  return bundle;
}

TEST(Bundle, ScoresTheSameAfterSavingAndAfterStripping) {
  const ModelPtr model = Model::FromBundle(SmallBundle()).value();
  const ModelPtr stripped = Model::FromBytes(model->Stripped().value()->bytes()).value();
  EXPECT_EQ(Model::FromBytes(model->bytes()).value()->checksum(), model->checksum());
  EXPECT_THAT(stripped->bundle().training(), IsEmpty());
  EXPECT_EQ(ScoreEvidence(*stripped, model->bundle().training()),
            ScoreEvidence(*model, model->bundle().training()));
}

TEST(Bundle, NoChangedByteOrCutGoesUnnoticed) {
  const std::string bytes = Model::FromBundle(SmallBundle()).value()->bytes();
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= static_cast<char>(1 << at % 8);
    ASSERT_FALSE(Model::FromBytes(changed).ok()) << at;
    ASSERT_FALSE(Model::FromBytes(bytes.substr(0, at)).ok()) << at;
  }
  EXPECT_THAT(Model::FromBytes(bytes.substr(0, 100)), FailsWith("damaged"));
  EXPECT_THAT(Model::FromBytes("x,y\n1,2\n"), FailsWith("not a driftgate model"));
}

TEST(Bundle, ALaterFormatAsksForAnUpgrade) {
  internal::BundleEnvelope envelope;
  envelope.set_format_version(1000);
  EXPECT_THAT(Model::FromBytes("DRIFTGMB" + envelope.SerializeAsString()),
              FailsWith("upgrade driftgate"));
}

TEST(Bundle, PartsThatDoNotFitAreRefusedWhateverTheChecksum) {
  using B = internal::ModelBundle&;
  const std::vector<std::function<void(B)>> faults = {
      [](B b) { b.clear_members(); },
      [](B b) { b.mutable_members(0)->clear_svm(); },
      [](B b) { b.mutable_members(0)->mutable_svm()->add_coefficients(1); },
      [](B b) { b.mutable_members(0)->mutable_svm()->set_gamma(NAN); },
      [](B b) { b.mutable_members(0)->mutable_preprocessing()->set_scale(0, 0); },
      [](B b) { b.mutable_schema()->add_numbers("more"); },
      [](B b) { b.mutable_training(0)->add_numbers(1); },
      [](B b) { b.mutable_baseline()->mutable_reference()->add_values(1); },
      [](B b) { b.mutable_baseline()->mutable_profiles(0)->add_edges(1); },
  };
  for (const auto& fault : faults) {
    internal::ModelBundle bundle = SmallBundle();
    fault(bundle);
    EXPECT_THAT(Model::FromBundle(bundle), FailsWith("unusable"));
  }
}

}  // namespace
}  // namespace driftgate
