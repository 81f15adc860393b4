import reads_any_file
from assay.checks import plugin

Generate, Assess = plugin([reads_any_file.CHECK])
