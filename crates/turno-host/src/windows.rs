//! Running under the Windows service manager.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{
    self, ServiceControlHandlerResult, ServiceStatusHandle,
};
use windows_service::{Error, service_dispatcher};

use crate::service::Shared;
use crate::{HostError, Lifetime, Phase};

/// `ERROR_FAILED_SERVICE_CONTROLLER_CONNECT`: the program was started from a console.
const NOT_A_SERVICE: i32 = 1063;
/// The manager ignores the name of a service that has a process to itself.
const ANY_NAME: &str = "";
const WAIT_HINT: Duration = Duration::from_secs(10);
const FAILED: ServiceExitCode = ServiceExitCode::ServiceSpecific(1);

type Registered = Result<ServiceStatusHandle, Error>;

/// The manager's entry point takes no data of ours, so it finds the host here.
static CALLER: Mutex<Option<(Lifetime, mpsc::Sender<Registered>)>> = Mutex::new(None);

pub(crate) struct Manager(ServiceStatusHandle);

impl Manager {
    /// Returns `None` if the process is not a service.
    pub(crate) fn connect(lifetime: &Lifetime) -> Result<Option<Self>, HostError> {
        let (answer, answered) = mpsc::channel();
        *CALLER.lock() = Some((lifetime.clone(), answer.clone()));
        let dispatch = move || {
            if let Err(error) = service_dispatcher::start(ANY_NAME, service_main) {
                let _ = answer.send(Err(error));
            }
        };
        let failed = HostError::setup("connect to the service manager");
        let dispatcher = thread::Builder::new().name("turno-service".into()).spawn(dispatch);
        match dispatcher.and_then(|_| answered.recv().map_err(io::Error::other)) {
            Ok(Ok(status)) => Ok(Some(Self(status))),
            Ok(Err(Error::Winapi(error))) if error.raw_os_error() == Some(NOT_A_SERVICE) => {
                Ok(None)
            }
            Err(error) | Ok(Err(Error::Winapi(error))) => Err(failed(error)),
            Ok(Err(error)) => Err(failed(io::Error::other(error))),
        }
    }

    /// Without this, the manager would see only that the process had gone.
    pub(crate) fn report_failed_setup(self) {
        self.tell(ServiceStatus {
            service_type: ServiceType::OWN_PROCESS,
            current_state: ServiceState::Stopped,
            controls_accepted: ServiceControlAccept::empty(),
            exit_code: FAILED,
            checkpoint: 0,
            wait_hint: Duration::ZERO,
            process_id: None,
        });
    }

    fn tell(&self, status: ServiceStatus) {
        if let Err(error) = self.0.set_service_status(status) {
            tracing::warn!(%error, "cannot report to the service manager");
        }
    }

    /// Reports each phase until the host has ended, and progress every second while it starts or stops.
    pub(crate) async fn report(self, host: Arc<Shared>, shutdown_timeout: Duration) {
        for progress in (1..=u32::MAX).cycle() {
            let phase = host.lifetime.phase();
            let (current_state, wait_hint) = match phase {
                Phase::Starting => (ServiceState::StartPending, WAIT_HINT),
                Phase::Running => (ServiceState::Running, Duration::ZERO),
                Phase::Paused => (ServiceState::Paused, Duration::ZERO),
                Phase::Stopping => (
                    ServiceState::StopPending,
                    WAIT_HINT + shutdown_timeout.min(Duration::from_secs(86_400)),
                ),
                Phase::Stopped => (ServiceState::Stopped, Duration::ZERO),
            };
            let stop = ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN;
            let failed = phase == Phase::Stopped && host.first_error.lock().is_some();
            let status = ServiceStatus {
                service_type: ServiceType::OWN_PROCESS,
                current_state,
                controls_accepted: match phase {
                    Phase::Running | Phase::Paused => stop | ServiceControlAccept::PAUSE_CONTINUE,
                    _ => ServiceControlAccept::empty(),
                },
                exit_code: if failed { FAILED } else { ServiceExitCode::NO_ERROR },
                checkpoint: if wait_hint.is_zero() { 0 } else { progress },
                wait_hint,
                process_id: None,
            };
            self.tell(status);
            if phase == Phase::Stopped {
                return;
            }
            let changed = host.lifetime.until(|| host.lifetime.phase() != phase);
            let period = if wait_hint.is_zero() { Duration::MAX } else { Duration::from_secs(1) };
            let _ = tokio::time::timeout(period, changed).await;
        }
    }
}

extern "system" fn service_main(_argument_count: u32, _arguments: *mut *mut u16) {
    let Some((lifetime, answer)) = CALLER.lock().take() else { return };
    let obey = move |control| {
        match control {
            ServiceControl::Stop | ServiceControl::Shutdown => lifetime.stop(),
            ServiceControl::Pause => lifetime.pause(),
            ServiceControl::Continue => lifetime.resume(),
            ServiceControl::Interrogate => {}
            _ => return ServiceControlHandlerResult::NotImplemented,
        }
        ServiceControlHandlerResult::NoError
    };
    let _ = answer.send(service_control_handler::register(ANY_NAME, obey));
}
