// The parts of a client from OpenAPI Generator that the sensor relies on.
const attributes = {
  petId: { baseName: "pet_id", type: "string", required: true },
  kind: { baseName: "kind", type: "Kind" },
};
const enumsMap = { Kind: ["cat", "dog"] };
const typeMap = { Pet: { getAttributeTypeMap: () => attributes } };

class ObjectSerializer {
  static deserialize(data) {
    const fits = (pet) => typeof pet.pet_id === "string" && enumsMap.Kind.includes(pet.kind);
    if (!typeMap.Pet || !data.every(fits)) throw new TypeError("mismatch");
  }
}

module.exports = { ObjectSerializer };
