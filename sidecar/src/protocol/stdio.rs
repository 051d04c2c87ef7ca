//! The stdio transport: serves the client that started the process, with one message per line.

use std::{io, sync::Arc};

use http::HeaderMap;
use outrigger_catalog::mcp::{Era, McpRequest};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use super::{Answer, DRAIN_TIMEOUT, Event, Exchange, MAX_MESSAGE_BYTES, Server, Session, parse};
use crate::{
    memory::Reservation,
    pipeline::{self, Admitted, Inbound, Refusal, Transport},
};

#[derive(Clone)]
struct Client {
    server: Arc<Server>,
    output: mpsc::Sender<Event>,
    session: Option<Arc<Session>>,
}

pub async fn serve(server: Arc<Server>) -> io::Result<()> {
    let (output, events) = mpsc::channel(1);
    let writing = tokio::spawn(write(events));
    let (mut client, mut input) =
        (Client { server, output, session: None }, BufReader::new(tokio::io::stdin()));
    let (draining, mut listening) = (client.server.draining.clone(), None);
    while let Some(line) = draining.run_until_cancelled(read_line(&mut input)).await.transpose()?.flatten() {
        let mut reservation = Reservation::of_caller("");
        match line.and_then(|line| parse(&line, &mut reservation)) {
            Err(refusal) => client.refuse(None, &refusal).await,
            // Handled inline, since later messages belong to the session that this opens.
            Ok(request) if request.method() == "initialize" => {
                client.session = client.answer(request).await;
                listening = Some(AbortOnDropHandle::new(tokio::spawn(client.clone().listen())));
            }
            Ok(request) => {
                let client = client.clone();
                tokio::spawn(async move { (client.answer(request).await, reservation) });
            }
        }
    }
    draining.cancel();
    // The writer ends when the last call has dropped its sender.
    drop((listening, client));
    timeout(DRAIN_TIMEOUT, writing).await.map_or(Ok(()), |written| written?)
}

impl Client {
    fn inbound(&self) -> Arc<Inbound> {
        let pipeline = self.server.registry.snapshot().sole().pipeline.clone();
        Inbound::new(pipeline, Transport::Stdio, HeaderMap::new())
    }

    fn exchange(&self, admitted: Admitted, era: Era) -> Exchange {
        let session = self.session.clone().filter(|_| era == Era::Legacy);
        Exchange::new(self.server.clone(), admitted, era, session, Some(self.output.clone()))
    }

    /// Answers `request`, and returns the session that it opened, if any.
    async fn answer(&self, request: McpRequest) -> Option<Arc<Session>> {
        let admitted = pipeline::admit(&self.inbound()).await.and_then(|admitted| {
            let slot = self.server.slot(&admitted, Some(&request))?;
            Ok((admitted, Era::of(&request, None).map_err(Refusal::Protocol)?, slot))
        });
        let (admitted, era, slot) = match admitted {
            Ok(admitted) => admitted,
            Err(refusal) => {
                self.refuse(Some(&request), &refusal).await;
                return None;
            }
        };
        let id = request.id().filter(|_| request.wants_answer()).cloned();
        let answer = match self.exchange(admitted, era).answer(request, slot).await {
            Ok(answer) => answer?,
            Err(refusal) => Answer::refusal(&refusal, Some(&id?)),
        };
        self.output.send(Event::Message(answer.json)).await.ok();
        answer.session
    }

    async fn refuse(&self, request: Option<&McpRequest>, refusal: &Refusal) {
        self.inbound().record_refusal(request, refusal);
        if request.is_none_or(McpRequest::wants_answer) {
            let answer = Answer::refusal(refusal, request.and_then(McpRequest::id));
            self.output.send(Event::Message(answer.json)).await.ok();
        }
    }

    /// Sends notifications. A stdio client cannot reconnect, so a disabled connection only pauses them.
    async fn listen(self) {
        let mut snapshots = self.server.registry.subscribe();
        loop {
            if let Ok(admitted) = pipeline::admit(&self.inbound()).await {
                self.exchange(admitted, Era::Legacy).stream().await.ok();
            }
            snapshots.changed().await.ok();
        }
    }
}

/// Reads the next non-blank line. A line that is too long is discarded and gives a refusal.
async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Result<Vec<u8>, Refusal>>> {
    let (mut line, mut is_too_long) = (Vec::new(), false);
    loop {
        line.clear();
        let length = input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
        if length > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            is_too_long = true;
        } else if is_too_long {
            return Ok(Some(Err(Refusal::TooLarge(format!("it has more than {MAX_MESSAGE_BYTES} bytes")))));
        } else if length == 0 || !line.trim_ascii().is_empty() {
            return Ok((length > 0).then_some(Ok(line)));
        }
    }
}

async fn write(mut events: mpsc::Receiver<Event>) -> io::Result<()> {
    let mut stdout = tokio::io::stdout();
    while let Some(event) = events.recv().await {
        if let Event::Message(json) = event {
            stdout.write_all(&[&json[..], b"\n"].concat()).await?;
            stdout.flush().await?;
        }
    }
    Ok(())
}
