import pytest

from pavecast.fuzzy.runner import FuzzyRunner
from pavecast_training.export.fuzzy_graph import fuzzy_files
from tests.training.bare_systems import bare_descriptor


@pytest.fixture(scope="session")
def evalfis():
    """A system's output through ONNX, for inputs of shape [rows, inputs]."""

    def evaluate(system, x):
        runner = FuzzyRunner(fuzzy_files("bare", bare_descriptor(system)), "bare")
        return runner.run({name: column.copy() for name, column in zip(runner.columns, x.T, strict=True)})[0]

    return evaluate


@pytest.fixture(scope="session")
def fis_text():
    """IRI in in/mi from age in years and load in 10^4 ESALs. No rule fires past 20 years."""
    return """[System]
Name='roughness'
Type='sugeno'
Version=2.0
NumInputs=2
NumOutputs=1
NumRules=2
AndMethod='prod'
OrMethod='probor'
ImpMethod='prod'
AggMethod='sum'
DefuzzMethod='wtaver'

[Input1]
Name='Age'
Range=[0 15]
NumMFs=2
MF1='new':'trimf',[-10 0 10]
MF2='old':'trimf',[0 10 20]

[Input2]
Name='CESAL'
Range=[0 100]
NumMFs=1
MF1='some':'gaussmf',[80 50]

[Output1]
Name='IRI'
Range=[60 400]
NumMFs=2
MF1='a':'constant',[100]
MF2='b':'linear',[10 2 120]

[Rules]
1 0, 1 (1) : 1
2 0, 2 (1) : 1
"""
