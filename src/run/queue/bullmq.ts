// The build replaces this file with a bundle of what it exports.
export { type Job, Queue, QueueEvents, Worker } from 'bullmq'
