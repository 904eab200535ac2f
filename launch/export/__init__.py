"""`scenelabel export`: results in other tools' formats."""
