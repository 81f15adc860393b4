//! The user's logins to registries, as Docker and Podman keep them.

use docker_credential::{DockerCredential, get_credential, get_podman_credential};
use oci_client::secrets::RegistryAuth;

/// This blocks, since it may ask a credential helper.
pub fn of(registry: &str) -> RegistryAuth {
    // Docker files its own registry under the address of the first API.
    let keys = [registry.to_owned(), format!("https://{registry}/v1/")];
    let found = keys.iter().find_map(|key| get_credential(key).ok());
    match found.or_else(|| get_podman_credential(registry).ok()) {
        Some(DockerCredential::UsernamePassword(user, password)) => {
            RegistryAuth::Basic(user, password)
        }
        Some(DockerCredential::IdentityToken(token)) => {
            RegistryAuth::Basic("<token>".into(), token)
        }
        None => RegistryAuth::Anonymous,
    }
}
