driftgate_library(model
  USES driftgate_flow
  PRIVATE Eigen3::Eigen PkgConfig::hwy ${SVM_LIBRARY} ${XGBOOST_LIBRARY})
# Highway compiles these files once for each instruction set by including each in itself.
set_source_files_properties(rbf_kernel.cc tree_kernel.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
