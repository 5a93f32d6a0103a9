// BullMQ is bundled by the build. As a dependency it brings an install script, on which pnpm fails every install.
export { type Job, Queue, QueueEvents, Worker } from 'bullmq'
