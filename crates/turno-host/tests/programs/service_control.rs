//! `service_control pause|continue NAME`, for `scripts/test-windows`: wine's `sc` lacks these two verbs.

#[cfg(windows)]
fn main() -> Result<(), turno_host::Failure> {
    use windows_service::service::ServiceAccess;
    use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [verb, name] = &arguments[..] else { return Err("give a verb and a service".into()) };
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
    let service = manager.open_service(name, ServiceAccess::PAUSE_CONTINUE)?;
    if verb == "pause" {
        service.pause()?
    } else {
        service.resume()?
    };
    Ok(())
}

#[cfg(not(windows))]
fn main() -> Result<(), &'static str> {
    Err("this program is for Windows")
}
