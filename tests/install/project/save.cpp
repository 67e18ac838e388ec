// A Poplar program. It saves an executable that uses a codelet and both forms of an operator.
#include <poplar/Engine.hpp>
#include <poplar/IPUModel.hpp>
#include <popops/Fill.hpp>

#include <fstream>

int main()
{
    poplar::Graph graph(poplar::IPUModel().createDevice());
    graph.addCodelets("codelets.gp");
    const auto values = graph.addVariable(poplar::INT, {3}, poplar::VariableMappingMethod::LINEAR);
    graph.createHostRead("values", values);

    poplar::program::Sequence steps;
    popops::fill(graph, values, steps, 7);
    const auto set = graph.addComputeSet();
    graph.setTileMapping(graph.addVertex(set, "Square", {{"value", values[1]}}), 0);
    popops::fill(graph, values[2], 0, set, -1);
    steps.add(poplar::program::Execute(set));

    std::ofstream file("saved.exe", std::ios::binary);
    poplar::compileGraph(graph, steps).serialize(file);
}
