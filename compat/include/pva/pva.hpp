// Reports. Engine::getReport and openReport give one.
#ifndef ABELE_PVA_PVA_HPP
#define ABELE_PVA_PVA_HPP

#include <poplar/Graph.hpp>
#include <pva/Report.hpp>

#endif
