driftgate_library(net USES driftgate_base Boost::headers Threads::Threads)
