# What builds written for the Poplar SDK ask for: libraries, other target names, and CMake packages.
set(abele_poplar_libraries poplar poputil popops poplin popnn poprand popfloat popsparse gcl gcl_ct pva pvti popef
                           popdist poplar_test)
set(abele_poplar_target_aliases libpvti gccs)
set(abele_poplar_packages poplar poplibs gcl gccs pva pvti libpvti popef popdist poplar_test)

# The version of the SDK whose interface the headers follow.
set(abele_poplar_version 3.4.0)
