import { plugin } from "./assay/checks.js";
import { readsAnyFile } from "./reads_any_file.js";

export const { generate, assess } = plugin([readsAnyFile]);
